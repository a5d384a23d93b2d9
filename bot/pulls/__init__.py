"""A pull request: opening it, what is told of it, what is done about it, and what its end leads to."""
