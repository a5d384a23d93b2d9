"""Ending tasks cleanly, and keeping a claim alive while one lasts."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from bot.errors import Unavailable

T = TypeVar("T")


async def cancel(*tasks: asyncio.Future[Any]) -> None:
    """And wait until they have ended, however they do."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def renewing(work: Awaitable[T], renew: Callable[[], Awaitable[object]], seconds: float) -> T:
    """Call `renew` that often until the work is over. An outage may skip a turn; any other error ends the work."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=seconds))[0]:
            with contextlib.suppress(Unavailable):
                await renew()
        return task.result()
    finally:
        await cancel(task)


async def despite_cancellation(cleanup: Coroutine[Any, Any, object]) -> None:
    """Finish `cleanup` even if the caller is cancelled meanwhile, and only then pass the cancellation on."""
    task = asyncio.ensure_future(cleanup)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    task.result()
    if cancelled:
        raise cancelled
