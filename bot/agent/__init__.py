"""One round: call the model and run its tools until it calls none."""
