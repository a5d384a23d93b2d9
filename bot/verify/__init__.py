"""Gathers evidence: runs checks and the proof's steps, and asks the evaluator."""
