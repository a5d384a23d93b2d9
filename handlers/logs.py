"""Where the log goes."""

import logging
from collections.abc import Callable


class _Formatter(logging.Formatter):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        if not record.name.startswith(("bot.", "handlers.")):
            record.exc_info = None  # libraries add a traceback to each lost connection
        return self._redact(super().format(record))


def log_to_stderr(level: str, redact: Callable[[str], str] = str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(redact))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("slack_bolt").setLevel(logging.ERROR)  # its warnings are about ways to use it that we do not
    for ours in ("bot", "handlers"):
        logging.getLogger(ours).setLevel(level)
