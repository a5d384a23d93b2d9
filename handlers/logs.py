"""Where the log goes, and how a line says which run it is about."""

import contextlib
import logging
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_RUN: ContextVar[int | None] = ContextVar("run", default=None)
# Line breaks, terminal escapes, and marks that reorder what a reader sees.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@contextlib.contextmanager
def about_run(run_id: int | None) -> Iterator[None]:
    """Lines logged inside carry the id, also those of the tasks that start there."""
    token = _RUN.set(run_id)
    try:
        yield
    finally:
        _RUN.reset(token)


class LineFormatter(logging.Formatter):
    """One line a record. The lines of a traceback start with a bar, so no text can pass for a record of its own."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        run = f"run={_RUN.get() or '-'}"
        lines = [f"{self.formatTime(record)} {record.levelname} {run} {self._redact(record.getMessage())}"]
        # Libraries add a traceback to each lost connection.
        if record.exc_info and record.name.startswith(("bot.", "handlers.")):
            lines += [f"  | {run} {line}" for line in self._redact(self.formatException(record.exc_info)).split("\n")]
        return "\n".join(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], line) for line in lines)


def log_to_stderr(level: str, redact: Callable[[str], str] = str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(redact))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("slack_bolt").setLevel(logging.ERROR)  # its warnings are about ways to use it that we do not
    for ours in ("bot", "handlers"):
        logging.getLogger(ours).setLevel(level)
