"""Finding every process that a shell started.

A process can leave its parent, its session and its variables behind, but it inherits resource limits. The limit on
file locks has had no effect since Linux 2.4, so each shell sets it to a random number: its tag.
"""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from bot.workspace.host import SYSTEM_PATH

SWEEPS = 200


def tagged(tag: int) -> set[int]:
    """Read in Python, each of these files would wait its turn for the interpreter while the bot is busy."""
    search = f"grep -lsE 'Max file locks +[^ ]+ +{tag} ' /proc/[0-9]*/limits"
    found = subprocess.run(
        search, shell=True, capture_output=True, env={"PATH": SYSTEM_PATH}, start_new_session=True, check=False
    )
    return set(map(int, re.findall(rb"\d+", found.stdout)))


def kill(tag: int) -> None:
    """Stop them all first: a fork bomb would refill each place that a kill frees."""
    found: set[int] = set()
    for _ in range(SWEEPS):
        if not (new := tagged(tag) - found):
            break
        _signal(new, signal.SIGSTOP)
        found |= new
    _signal(found, signal.SIGKILL)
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
