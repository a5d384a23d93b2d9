import asyncio
from datetime import UTC, datetime
from functools import partial

import pytest
from sqlmodel import select

from benchmarks.year import create, simulate
from bot.routines.due import fire_due
from bot.store.database import Database
from bot.store.tables import Loop, Tick


@pytest.mark.parametrize("eve", ["03-13", "04-02", "10-30"])
async def test_no_tick_is_missed_or_doubled_through_restarts_and_clock_changes(tmp_path, eve):
    start = int(datetime.fromisoformat(f"2027-{eve}T12:00").replace(tzinfo=UTC).timestamp())
    tally = await simulate(tmp_path, start, days=2, seed=eve, hours_up=8)
    assert (tally.missed, tally.doubled) == (0, 0)
    assert tally.restarts and tally.on_time
    assert tally.on_time + tally.covered == tally.times


async def test_two_workers_that_look_at_once_fire_one_tick(tmp_path):
    async with Database(url := f"sqlite:///{tmp_path}/test.db") as one, Database(url) as other:
        await one.transact(partial(create, text="every hour", zone="UTC", start=3600))
        await asyncio.gather(*(db.transact(partial(fire_due, now=7200)) for db in (one, other) * 10))
        assert await one.transact(lambda session: session.exec(select(Tick.due)).all()) == [7200]
        assert await one.transact(lambda session: session.get_one(Loop, 1).next_tick) == 10_800
