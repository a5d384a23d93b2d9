"""The four kinds of loop: what starts a run, and what its ending leads to."""
