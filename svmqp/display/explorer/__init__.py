"""A window in which the answer follows the mouse."""
