"""Whether CI has failed the same way before."""

import re
from collections.abc import Mapping, Sequence

from bot.text import fingerprint

SAME_FAILURES = 3
TELLING = re.compile(r"(?i)error|fail|assert|exception|panic|fatal|not ok|✗|✕")
VOLATILE = re.compile(r"\b[0-9a-f]{7,}\b|/tmp/\S+|\d+")
LAST_LINES = 20


def failure_mark(logs: Mapping[str, str]) -> str:
    """Of each failed check's name and complaints, without times, counts and line numbers."""
    gist = []
    for name, log in sorted(logs.items()):
        lines = [VOLATILE.sub("", line).strip() for line in log.splitlines() if line.strip()]
        # Actions ends every failed step with the same line, which says nothing of the cause.
        lines = [line for line in lines if "Process completed with exit code" not in line]
        gist += [name, *sorted(set([line for line in lines if TELLING.search(line)] or lines[-LAST_LINES:]))]
    return fingerprint("\n".join(gist))


def keeps_failing(fingerprints: Sequence[str]) -> bool:
    return len(fingerprints) >= SAME_FAILURES and len(set(fingerprints[-SAME_FAILURES:])) == 1
