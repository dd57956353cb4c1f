"""Data files, example problems and saved models."""
