"""The ways in: Slack and the terminal."""
