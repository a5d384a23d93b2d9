"""What a process uses, from /proc."""

import contextlib
import os
import re
from pathlib import Path


def pss_mib(pid):
    """With all its descendants. PSS counts a shared page once."""
    with contextlib.suppress(OSError):
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
        return (int(own[1]) / 1024 if own else 0) + sum(map(pss_mib, children))
    return 0


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
