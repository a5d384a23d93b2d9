"""Several workers on PostgreSQL, with no shared disk."""

import asyncio
import signal
import time
from functools import partial

import pytest
from sqlmodel import update

from bot.playground import story
from bot.store import database
from bot.store.database import Database
from bot.store.tables import Entry, Report, Run
from bot.threads.branches import runs_on
from handlers import housekeeping
from tests.postgres import PASSWORD
from tests.unattended.fleet import open_fleet


def run_out_leases(session):
    """benchmarks/workers.py waits for that instead."""
    session.exec(update(Run).values(lease_until=0))


async def test_the_runs_of_a_killed_and_of_a_frozen_worker_are_finished_by_a_third(world, postgres):
    world.config["caps"] = {"runs_at_once": 1}
    fixer, held, thaw = world.cast.agent, [], asyncio.Event()

    async def agent(request):
        if request.step == 4 and len(held) < 2:
            held.append(request)
            await thaw.wait()
        return fixer(request)

    world.cast.agent = agent
    async with open_fleet(world, postgres.new_database()) as fleet:
        await fleet.start_and_wait(0, 1)
        await world.slack.command(world.channel, world.member, "/loopbot", "watch")
        await world.posted(world.channel, "Watching")
        reports = [await world.say(story.FIXABLE, user) for user in (world.member, world.colleague)]
        await world.model.until(lambda: len(held) == 2, 120)
        await fleet.signal(0, signal.SIGKILL)
        await fleet.signal(1, signal.SIGSTOP)
        thaw.set()
        assert all(run.lease_until < time.time() + 45 for run in await fleet.rows(Run))
        await fleet.db.transact(run_out_leases)
        await world.start(caps={"runs_at_once": 2})
        for report in reports:
            await world.reply(report, "Fixed, with proof")

        entries, calls = len(await fleet.rows(Entry)), len(world.model.requests)
        await fleet.signal(1, signal.SIGCONT)
        await world.slack.until(lambda: "left to another worker" in fleet.log.read_text(), 60)
        assert (len(await fleet.rows(Entry)), len(world.model.requests)) == (entries, calls)
        assert [run.lease for run in await fleet.rows(Run)] == [2, 2]
        assert await fleet.signal(1, signal.SIGTERM) == 0
        assert PASSWORD not in fleet.log.read_text()
    assert [len(world.slack.bot_replies(world.channel, report)) for report in reports] == [2, 2]
    assert len(world.github.pulls) == 2


async def test_a_database_that_goes_away_loses_nothing_and_the_operator_is_told_once(world, postgres, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(housekeeping, "CALM_SECONDS", 1)
    world.variables["LOOPBOT_DATABASE_URL"] = postgres.new_database()
    fixer, reached, gone = world.cast.agent, asyncio.Event(), asyncio.Event()

    async def agent(request):
        if request.step == 2:
            reached.set()
            await gone.wait()
        return fixer(request)

    world.cast.agent = agent
    await world.start()
    await world.watch()
    report = await world.say(story.FIXABLE + "\0")
    await asyncio.wait_for(reached.wait(), 90)
    await asyncio.to_thread(postgres.stop)
    gone.set()
    try:
        meanwhile = await world.say("The CSV export has the wrong name.", world.colleague)
        given_up = await world.say(story.PRAISE, world.admin, live=False)
        await world.slack.until(lambda: world.parts.db.outage, 60)
    finally:
        await asyncio.to_thread(postgres.start)
    await world.parts.db.transact(run_out_leases)
    for ts in (report, meanwhile):
        await world.reply(ts, "Fixed, with proof")
    await world.until(lambda: world.rows(Report, Report.ts == given_up))
    await world.settled()
    [notice] = world.told()
    assert "database" in notice


@pytest.mark.parametrize("odd", ["\0", "\ud83d"])
async def test_text_that_postgresql_cannot_hold_spoils_no_look_into_json(postgres, odd):
    async with Database(postgres.new_database()) as db:
        spec = {"branch": "loopbot/a", "background": [{"text": f"before{odd}after \\u0000 😀"}]}
        await db.transact(lambda session: session.add(Run(kind="turn", repo="shop", spec=spec, reason=odd)))
        [run] = await db.transact(partial(runs_on, repo="shop", branch="loopbot/a"))
    assert run.spec["background"][0]["text"].replace("?", "") == "beforeafter \\u0000 😀"
