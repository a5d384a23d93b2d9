"""What can be said of a patch by reading it: what it tampers with, loosens or only pretends to test."""
