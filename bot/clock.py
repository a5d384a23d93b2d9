"""APScheduler, as nothing more than an alarm clock. Schedules and past ticks live in our tables.

One alarm stands for all loops, set to the earliest of their times, so an idle loop costs nothing.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Self

from apscheduler.schedulers.asyncio import AsyncIOScheduler


class Clock:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        # By default an alarm that is a second late would be dropped.
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})

    async def __aenter__(self) -> Self:
        self._scheduler.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._scheduler.shutdown(wait=False)

    def wake_at(self, moment: float) -> None:
        """In place of the alarm that was set before."""
        at = datetime.fromtimestamp(moment, UTC)
        self._scheduler.add_job(self._ring, "date", run_date=at, id="alarm", replace_existing=True)

    async def _ring(self) -> None:
        self._wake()
