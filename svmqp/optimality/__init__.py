"""The checker: it judges an answer from the data alone, and knows no solver."""
