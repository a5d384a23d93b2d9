"""Memory as PSS, which counts a shared page once."""

import contextlib
import re
from pathlib import Path


def pss_mib(pid):
    """Of a process and all its descendants."""
    with contextlib.suppress(OSError):
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
        return (int(own[1]) / 1024 if own else 0) + sum(map(pss_mib, children))
    return 0
