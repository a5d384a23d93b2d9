"""APScheduler, as nothing more than a clock. Schedules and past ticks live in our tables."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.interval import IntervalTrigger


@dataclass(frozen=True)
class Every:
    seconds: float
    since: float


class Clock:
    def __init__(self, tick: Callable[[int], Awaitable[None]]) -> None:
        self._tick = tick
        self._set: dict[int, Every] = {}
        # By default a tick that is a second late would be dropped.
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})

    async def __aenter__(self) -> Self:
        self._scheduler.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._scheduler.shutdown(wait=False)

    def keep(self, schedules: Mapping[int, Every]) -> None:
        """Tick for these loops, and no others."""
        for loop_id in self._set.keys() - schedules.keys():
            self._scheduler.remove_job(str(loop_id))
        for loop_id, every in schedules.items() - self._set.items():
            trigger = IntervalTrigger(seconds=every.seconds, start_date=datetime.fromtimestamp(every.since, UTC))
            self._scheduler.add_job(self._tick, trigger, [loop_id], id=str(loop_id), replace_existing=True)
        self._set = dict(schedules)
