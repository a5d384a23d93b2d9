"""Importing a command's modules quickly."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Modules live as long as the process. Looking for garbage among them would slow its start, and later pause it."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
