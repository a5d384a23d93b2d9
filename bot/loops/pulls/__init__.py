"""Looking after a pull request: what is told of it, what is done about it, and what its end leads to."""
