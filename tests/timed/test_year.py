from datetime import UTC, datetime
from functools import partial

import pytest
from sqlmodel import select

from benchmarks.year import create, simulate
from bot.routines.due import claim_tick
from bot.store.database import Database
from bot.store.tables import Loop, Tick


@pytest.mark.parametrize("eve", ["03-13", "04-02", "10-30"])
async def test_no_tick_is_missed_or_doubled_through_restarts_and_clock_changes(tmp_path, eve):
    start = int(datetime.fromisoformat(f"2027-{eve}T12:00").replace(tzinfo=UTC).timestamp())
    tally = await simulate(tmp_path, start, days=2, seed=eve, hours_up=8)
    assert (tally.missed, tally.doubled) == (0, 0)
    assert tally.restarts and tally.on_time
    assert tally.on_time + tally.covered == tally.times


async def test_a_worker_that_read_the_loop_too_early_fires_nothing(tmp_path):
    async with Database(f"sqlite:///{tmp_path}/test.db") as db:
        await db.transact(partial(create, text="every hour", zone="UTC", start=3600))
        stale = await db.transact(lambda session: session.get_one(Loop, 1))
        for now in (7200, 11_000):
            await db.transact(partial(claim_tick, loop=stale, now=now))
        assert await db.transact(lambda session: session.exec(select(Tick.due)).all()) == [7200]
