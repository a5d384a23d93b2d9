"""The record of a run: what was asked, its journal, its lease and how it ended."""
