"""Telling, without starting a process, that nothing was written to a checkout.

An overlay keeps every change in one small folder. Only names and times are looked at, and no link is followed.
"""

import os
import time
from pathlib import Path

MOST_ENTRIES = 1000
# File times come from a coarse clock, so a write this soon after another may leave them as they were.
CLOCK_STEP_NS = 20_000_000

Stamp = list[tuple[str, int, int, int]]


def stamp_of(changes: Path) -> Stamp | None:
    """Equal stamps mean equal files. None if that cannot be told, or not quickly."""
    stamp: Stamp = []
    folders, settled = [str(changes)], time.time_ns() - CLOCK_STEP_NS
    try:
        for folder in folders:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name == ".git" and folder == folders[0]:
                        continue
                    found = entry.stat(follow_symlinks=False)
                    if len(stamp) == MOST_ENTRIES or found.st_ctime_ns > settled:
                        return None
                    stamp.append((entry.path, found.st_ino, found.st_size, found.st_ctime_ns))
                    folders += [entry.path] * entry.is_dir(follow_symlinks=False)
    except OSError:
        return None
    return stamp
