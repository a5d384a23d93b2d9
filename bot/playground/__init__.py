"""A local Slack, GitHub and scripted model on loopback, for the demo, the tests and the benchmarks."""
