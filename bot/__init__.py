"""Loopbot's parts; docs/architecture.md has the map."""
