"""Failures that a person can act on. Each message names the cause and the remedy, and is shown without a traceback."""

import re
import time


class LoopbotError(Exception):
    """The work cannot go on until a person changes something."""


class UsageError(LoopbotError):
    """A mistake in a command or in the settings."""


class Unavailable(LoopbotError):
    """A service or a budget is out of reach for now: the work waits and is tried again."""

    def __init__(self, message: str, *, retry_after: float = 30, needs_operator: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.needs_operator = needs_operator

    @property
    def key(self) -> str:
        """The same for the same trouble on the same day, so that the operator hears of it once."""
        gist = re.sub(r"[\d\W]+", "", str(self).partition("\n")[0])[:120]
        return f"{time.strftime('%F', time.gmtime())}/{gist}"
