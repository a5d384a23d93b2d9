"""Ninety days in a few seconds: the real bot makes the rows, which are then aged ten days at a time."""

import time

from sqlmodel import func, select, update

from bot.playground.model import bash, by_step, say
from bot.store.pruning import DAY
from bot.store.tables import Entry, Inbox, Outbox, Run
from handlers.chores import tidy


def age_by(days):
    def work(session):
        for table in (Inbox, Outbox, Run):
            session.exec(update(table).values(created=table.created - days * DAY))
        session.exec(update(Run).values(ended=Run.ended - days * DAY))

    return work


def sizes(session):
    return [session.exec(select(func.count()).select_from(table)).one() for table in (Entry, Inbox, Outbox)]


async def test_transcripts_and_keys_stop_growing_and_endings_stay(world):
    world.cast.agent = by_step(bash("seq 2000"), say("Two thousand."))
    await world.start()
    seen = []
    for run_id in range(1, 10):
        await world.mention("count")
        await world.ended(run_id)
        await world.parts.db.transact(age_by(10))
        await tidy(world.bot.worker, world.bot.engine, world.folder / "home", time.time())
        seen.append(await world.parts.db.transact(sizes))
    assert seen[0] < seen[1] == seen[4] == seen[8]
    assert [run.ending for run in await world.rows(Run)] == ["answered"] * 9

    thread = (await world.rows(Run, Run.id == 1))[0].thread_ts
    await world.mention("and again?", thread_ts=thread)
    assert (await world.ended(10)).ending == "answered"
