"""Ninety days in a few seconds: the real bot makes the rows, which are then aged ten days at a time."""

import time
from functools import partial

import pytest
from sqlmodel import col, func, select, update

from bot.playground.model import by_step, say
from bot.slack.claims import hurry_edits
from bot.slack.outbox import OUTBOX
from bot.store.database import Database, ring
from bot.store.pruning import RUNS_AT_A_TIME, prune
from bot.store.tables import Attachment, Entry, Inbox, Outbox, Pull, Report, Run
from bot.values import DAY
from handlers.housekeeping import tidy
from tests.feedback.reporting import age_by, by_words, send


def hurried_to_its_end(session, run_id):
    """Skips the pause between two edits of a status card."""
    hurry_edits(session)
    ring(session, OUTBOX)
    return session.exec(
        select(Outbox.id).where(Outbox.key == f"result:{run_id}:answer:0", Outbox.state == "sent")
    ).first()


def sizes(session):
    return [session.exec(select(func.count()).select_from(table)).one() for table in (Entry, Inbox, Outbox)]


async def test_transcripts_and_keys_stop_growing_and_endings_stay(world):
    world.cast.agent = by_step(say("Two thousand."))
    await world.start(repos={})
    seen = []
    for run_id in range(1, 10):
        await world.mention("count")
        await world.until(lambda run_id=run_id: world.parts.db.transact(partial(hurried_to_its_end, run_id=run_id)))
        await world.ended(run_id)
        await world.parts.db.transact(age_by(10))
        await tidy(world.bot.worker, world.bot.engine, world.folder / "home", time.time())
        seen.append(await world.parts.db.transact(sizes))
    assert seen[0] < seen[1] == seen[4] == seen[8]
    assert [run.ending for run in await world.rows(Run)] == ["answered"] * 9

    thread = (await world.rows(Run, Run.id == 1))[0].thread_ts
    await world.mention("and again?", thread_ts=thread)
    assert (await world.ended(10)).ending == "answered"


async def test_old_chatter_and_files_go_and_an_old_mention_is_not_answered_again(world):
    world.cast.label = by_words(blank={})
    await world.mention("count", live=False, ts=f"{time.time() - 40 * DAY:.6f}")
    await world.start()
    await world.watch("--fix ask --since 60d")
    assert not await world.rows(Run)

    log = world.slack.add_file("log.txt", b"3 rows")
    await send(world, "lunch?", files=[log])
    bug = await send(world, "blank page", world.colleague, files=[log])
    for days, texts, files in ((29, 2, 2), (31, 1, 1)):
        await tidy(world.bot.worker, world.bot.engine, world.folder / "home", time.time() + days * DAY)
        assert (len(await world.rows(Report, Report.text != "")), len(await world.rows(Attachment))) == (texts, files)
    assert [file.ts for file in await world.rows(Attachment)] == [bug]


async def test_a_patch_stays_while_its_pull_request_or_its_family_needs_it(tmp_path):
    def fill(session):
        old = {"kind": "goal", "repo": "shop", "state": "ended", "ended": 1, "entries": 1, "patch": b"diff"}
        session.add(Run(id=9, kind="goal", spec={}, state="waiting"))
        for number, (pull, parent) in enumerate([("open", None), ("merged", 9), ("merged", 1), (None, None)], 1):
            session.add(Run(id=number, spec={"branch": f"b{number}"}, parent_id=parent, **old))
            if pull:
                session.add(Pull(repo="shop", branch=f"b{number}", run_id=number, head="", state=pull))

    def close_all(session):
        for table in (Run, Pull):
            session.exec(update(table).values(state="ended" if table is Run else "closed"))

    async with Database(f"sqlite:///{tmp_path}/db") as db:
        for change, kept in ((fill, [1, 2]), (close_all, [])):
            await db.transact(change)
            await prune(db, time.time())
            patched = select(Run.id).where(col(Run.patch).is_not(None))
            assert await db.read(lambda session, patched=patched: session.exec(patched).all()) == kept


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
async def test_a_run_that_never_began_loses_its_threads_text_too(tmp_path, request, backend):
    url = f"sqlite:///{tmp_path}/db" if backend == "sqlite" else request.getfixturevalue(backend).new_database()
    spec = {"background": [{"type": "text", "text": "the thread"}]}
    async with Database(url) as db:
        runs = [Run(kind="turn", spec=spec, state="ended", ended=1) for _ in range(RUNS_AT_A_TIME + 1)]
        await db.transact(lambda session: session.add_all(runs))
        await prune(db, time.time())
        specs = await db.read(lambda session: session.exec(select(Run.spec)).all())
    assert specs == [{"background": []}] * len(runs)
