import asyncio
import sqlite3
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlmodel import select, update

from bot.errors import UsageError
from bot.store.database import Database
from bot.store.inbox import receive
from bot.store.inbox_worker import InboxWorker
from bot.store.pruning import prune
from bot.store.tables import Inbox
from bot.tasks import cancel


async def test_the_migrations_lead_to_todays_tables(tmp_path):
    async with Database(f"sqlite:///{tmp_path}/db") as db:
        differences = await db.transact(
            lambda session: compare_metadata(MigrationContext.configure(session.connection()), Inbox.metadata)
        )
    assert differences == []


async def test_a_database_from_a_newer_version_is_refused_untouched(tmp_path):
    async with Database(f"sqlite:///{tmp_path}/db"):
        pass
    connection = sqlite3.connect(tmp_path / "db", isolation_level=None)
    connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = list(connection.iterdump())
    with pytest.raises(UsageError, match="newer Loopbot"):
        await Database(f"sqlite:///{tmp_path}/db").__aenter__()
    assert list(connection.iterdump()) == before
    connection.close()


async def test_a_poisonous_item_is_set_aside_and_blocks_no_other(tmp_path):
    handled = []

    async def handle(item):
        if item.payload.get("poison"):
            raise KeyError("boom")
        return lambda session: handled.append(item.key)

    def hurry(session):
        session.exec(update(Inbox).where(Inbox.attempts > 0).values(not_before=0))
        receive(session, "work", f"tick {len(handled)}", {})
        return session.exec(select(Inbox).where(Inbox.kind == "notice", Inbox.state == "done")).first()

    async with Database(f"sqlite:///{tmp_path}/db") as db:
        await db.transact(
            lambda session: [receive(session, "work", key, {"poison": key == "a"}, lane="x") for key in "abb"]
        )
        worker = asyncio.create_task(InboxWorker(db, {"work": handle, "notice": handle}).run())
        async with asyncio.timeout(30):
            while not await db.transact(hurry):
                await asyncio.sleep(0.01)
        await cancel(worker)
    assert handled.count("work:b") == 1
    assert handled.count("notice:failed/work:a") == 1


async def test_of_old_items_only_those_that_are_yet_to_be_handled_are_kept(tmp_path):
    states = ("new", "taken", "done", "failed", "held")
    items = [Inbox(key=state, kind="work", lane="x", payload={}, state=state, created=0) for state in states]
    async with Database(f"sqlite:///{tmp_path}/db") as db:
        await db.transact(lambda session: session.add_all(items))
        await prune(db, time.time())
        assert await db.read(lambda session: set(session.exec(select(Inbox.state)))) == {"new", "taken"}
