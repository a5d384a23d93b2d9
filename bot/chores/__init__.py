"""The built-in skills that a timed loop can carry out."""
