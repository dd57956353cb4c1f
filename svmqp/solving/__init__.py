"""From a formulation and data to a checked solution."""
