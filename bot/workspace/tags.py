"""Finding every process that a shell started.

A process can leave its parent, its session and its variables behind, but it inherits resource limits. The limit on
file locks has had no effect since Linux 2.4, so each shell sets it to a random number: its tag.
"""

import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

SWEEPS = 200


def tagged(tag: int) -> set[int]:
    pattern = re.compile(rb"Max file locks +\S+ +%d " % tag)
    return {
        int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit() and _has(entry / "limits", pattern)
    }


def kill(tag: int) -> None:
    """Stop them all first: a fork bomb would refill each place that a kill frees."""
    found: set[int] = set()
    for _ in range(SWEEPS):
        if not (new := tagged(tag) - found):
            break
        _signal(new, signal.SIGSTOP)
        found |= new
    alive = re.compile(rb"State:\s+[^ZX\s]")
    for _ in range(SWEEPS):
        if not (left := {pid for pid in tagged(tag) if _has(Path(f"/proc/{pid}/status"), alive)}):
            break
        _signal(left, signal.SIGKILL)
        time.sleep(0.005)


def _has(file: Path, pattern: re.Pattern[bytes]) -> bool:
    try:
        return bool(pattern.search(file.read_bytes()))
    except OSError:
        return False


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
