"""What runs on this machine."""

import contextlib
from pathlib import Path


def command_lines():
    """Each process's arguments, by its id."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found[path.parent.name] = path.read_bytes().decode(errors="replace").rstrip("\0").split("\0")
    return found
