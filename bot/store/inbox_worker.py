"""Hands each inbox item to its handler, and commits the handler's effect together with the item's end."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Literal

from sqlmodel import Session, col, delete, select, update

from bot.errors import Unavailable
from bot.store.database import Database, Work, ring
from bot.store.inbox import INBOX, notify
from bot.store.tables import Inbox

log = logging.getLogger(__name__)

# An effect that returns "forget" leaves no trace of the item, so that it is handled afresh if it comes again.
Effect = Work[Literal["forget"] | None]
Handler = Callable[[Inbox], Awaitable[Effect | None]]

AT_ONCE = 32
CLAIM_SECONDS = 45
MOST_ATTEMPTS = 5


class InboxWorker:
    def __init__(self, db: Database, handlers: Mapping[str, Handler]) -> None:
        self._db, self._handlers = db, handlers
        self._busy_lanes: set[str] = set()

    async def run(self) -> None:
        with self._db.listen(INBOX) as bell:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    try:
                        items = await self._db.transact(partial(_claim, busy=frozenset(self._busy_lanes)))
                    except Unavailable as outage:
                        log.warning("%s", outage)
                        items = []
                    for item in items:
                        self._busy_lanes.add(item.lane)
                        tasks.create_task(self._handle(item)).add_done_callback(lambda _: bell.rung.set())
                    await bell.wait(1)

    async def _handle(self, item: Inbox) -> None:
        try:
            try:
                effect = await self._handlers[item.kind](item)
                await self._db.transact(partial(_finish, item=item, effect=effect))
            except Exception as error:
                await self._db.transact(partial(_put_back, item=item, error=error))
        except Unavailable as outage:
            log.warning("%s will be tried again: %s", item.key, outage)
        finally:
            self._busy_lanes.discard(item.lane)


def wake_inbox(session: Session) -> None:
    """For a worker that knows that it is the only one: nothing needs to wait out a claim or an outage."""
    session.exec(update(Inbox).where(col(Inbox.state) == "new").values(not_before=0))
    ring(session, INBOX)


def _claim(session: Session, busy: frozenset[str]) -> list[Inbox]:
    if len(busy) >= AT_ONCE:
        return []
    now = time.time()
    due = select(Inbox).where(Inbox.state == "new", Inbox.not_before <= now, col(Inbox.lane).not_in(busy))
    firsts: dict[str, Inbox] = {}
    for item in session.exec(due.order_by(col(Inbox.id)).limit(AT_ONCE - len(busy)).with_for_update(skip_locked=True)):
        firsts.setdefault(item.lane, item)
    for item in firsts.values():
        item.not_before = now + CLAIM_SECONDS
    return list(firsts.values())


def _finish(session: Session, item: Inbox, effect: Effect | None) -> None:
    # Only the key is needed from here on, and people's words are not kept for nothing.
    closing = update(Inbox).where(col(Inbox.id) == item.id, col(Inbox.state) == "new").values(state="done", payload={})
    if session.exec(closing).rowcount and effect and effect(session) == "forget":
        session.exec(delete(Inbox).where(col(Inbox.id) == item.id))


def _put_back(session: Session, item: Inbox, error: Exception) -> None:
    row = session.get_one(Inbox, item.id)
    if isinstance(error, Unavailable):
        log.info("%s waits: %s", item.key, error)
        row.not_before = time.time() + error.retry_after
        if error.needs_operator and item.kind != "notice":
            notify(session, error.key, str(error))
        return
    log.error("%s failed", item.key, exc_info=error)
    row.attempts += 1
    row.not_before = time.time() + 2**row.attempts
    if row.attempts >= MOST_ATTEMPTS and row.state == "new":
        row.state = "failed"
        if item.kind != "notice":
            notify(session, f"failed/{item.key}", f"I could not handle {item.key} and set it aside. The log says why.")
