"""A family under SIGKILL, with two workers on PostgreSQL and with one on SQLite."""

import asyncio
import contextlib
import signal

import pytest

from bot.store.tables import Run
from tests.dispatch.scene import brief, file_of, play, write
from tests.postgres import running_postgres
from tests.unattended.fleet import open_fleet


@pytest.mark.opt_in
@pytest.mark.parametrize("workers", [1, 2])
async def test_kills_neither_lose_nor_double_a_child(world, workers):
    play(world, write(brief("a"), brief("b"), brief("c", task="Create the file c.txt.\0")))
    moments = (
        lambda: len(world.model.requests) >= 2,  # the briefs are written, and not yet handed over
        lambda: "a" in map(file_of, world.asked("agent")),
        lambda: world.github.pulls,
        lambda: len(world.github.pulls) >= 2,
    )
    with running_postgres() if workers > 1 else contextlib.nullcontext() as postgres:
        async with open_fleet(world, postgres and postgres.new_database()) as fleet, asyncio.timeout(500):
            await fleet.start_and_wait(*range(workers))
            await world.mention("add three files")
            for number, moment in enumerate(moments):
                await world.model.until(moment, 180)
                await fleet.signal(number % workers, signal.SIGKILL)
                await fleet.start_and_wait(number % workers)
            await world.slack.until(lambda: "Each part passed" in str(world.texts()), 180)
            assert [run.ending for run in await fleet.rows(Run)] == ["done"] * 4
            assert "Traceback" not in fleet.log.read_text()
    assert sorted(pull.title for pull in world.github.pulls) == ["Add a", "Add b", "Add c"]
    assert sum("Each part passed" in text for text in world.texts()) == 1
