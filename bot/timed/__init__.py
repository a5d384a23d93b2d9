"""The pieces of a tick of /loop and /schedule: its source, its scripts, its --until, and how it closes."""
