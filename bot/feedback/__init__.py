"""A report's life."""
