"""Learning with many machines, and choosing between them."""
