"""Strict local stand-ins for the model, Slack and GitHub, for the demo, the tests and the benchmarks."""
