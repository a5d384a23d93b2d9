"""What starts a run, and what its ending leads to."""
