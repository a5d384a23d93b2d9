"""Sizes past which input is refused, in bytes."""

KB = 1024
MB = 1024 * KB

DOWNLOAD = 20 * MB
SKILL = 256 * KB
PATCH = 1 * MB
OUTPUT = 10 * MB
JUNIT = 50 * MB
