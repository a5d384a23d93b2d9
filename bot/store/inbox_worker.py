"""Hands each inbox item to its handler, and commits the handler's effect together with the item's end."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Literal

from sqlalchemy import Float, bindparam
from sqlmodel import Session, col, delete, select, update

from bot.errors import Unavailable
from bot.store.database import Database, Work, ring
from bot.store.inbox import INBOX, notify, tell_operator
from bot.store.tables import Inbox

log = logging.getLogger(__name__)

# An effect that returns "forget" leaves no trace of the item, so that it is handled afresh if it comes again.
Effect = Work[Literal["forget"] | None]
Handler = Callable[[Inbox], Awaitable[Effect | None]]

AT_ONCE = 32
CLAIM_SECONDS = 20
MOST_ATTEMPTS = 5
UNFINISHED = col(Inbox.state).in_(("new", "taken"))

# These run whenever anything happens, and building them takes longer than running them.
_TAKEN, _NOW = col(Inbox.state) == "taken", bindparam("now", type_=Float)
_RUNNING_OUT = col(Inbox.id).in_(bindparam("in_hand", expanding=True)), col(Inbox.not_before) < _NOW + CLAIM_SECONDS / 2
_RENEW = update(Inbox).where(_TAKEN, *_RUNNING_OUT).values(not_before=_NOW + CLAIM_SECONDS)
_LAPSE = update(Inbox).where(_TAKEN, col(Inbox.not_before) < _NOW).values(state="new")
_FREE = col(Inbox.lane).not_in(select(Inbox.lane).where(_TAKEN))
_DUE = select(Inbox).where(Inbox.state == "new", Inbox.not_before <= _NOW, _FREE).order_by(col(Inbox.id))
_NEXT = _DUE.limit(bindparam("room"))


class InboxWorker:
    def __init__(self, db: Database, handlers: Mapping[str, Handler]) -> None:
        self._db, self._handlers = db, handlers
        self._in_hand: set[int] = set()

    async def run(self) -> None:
        with self._db.listen(INBOX) as bell:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    with contextlib.suppress(Unavailable):
                        for item in await self._db.transact(partial(_claim, in_hand=frozenset(self._in_hand))):
                            self._in_hand.add(item.id)
                            tasks.create_task(self._handle(item)).add_done_callback(lambda _: bell.rung.set())
                    await bell.wait(1)

    async def _handle(self, item: Inbox) -> None:
        try:
            effect = await self._handlers[item.kind](item)
            await self._db.transact(partial(_finish, item=item, effect=effect))
        except Exception as error:
            with contextlib.suppress(Unavailable):  # then its claim runs out
                await self._db.transact(partial(_put_back, item=item, error=error))
        finally:
            self._in_hand.discard(item.id)


def wake_inbox(session: Session, *, alone: bool) -> None:
    """Let items that wait out an outage try again. A worker that is alone need not wait for old claims either."""
    session.exec(
        update(Inbox).where(UNFINISHED if alone else col(Inbox.state) == "new").values(state="new", not_before=0)
    )
    ring(session, INBOX)


def _claim(session: Session, in_hand: frozenset[int]) -> list[Inbox]:
    """Renew the claims on the items in hand, and claim the first item of each lane in which no worker has one."""
    now = time.time()
    if in_hand:
        session.connection().execute(_RENEW, {"now": now, "in_hand": list(in_hand)})
    session.connection().execute(_LAPSE, {"now": now})
    firsts: dict[str, Inbox] = {}
    for item in session.exec(_NEXT, params={"now": now, "room": max(AT_ONCE - len(in_hand), 0)}):
        firsts.setdefault(item.lane, item)
    for item in firsts.values():
        item.state, item.not_before = "taken", now + CLAIM_SECONDS
    return list(firsts.values())


def _finish(session: Session, item: Inbox, effect: Effect | None) -> None:
    # Only the key is needed from here on, and people's words are not kept for nothing.
    closing = update(Inbox).where(col(Inbox.id) == item.id, UNFINISHED).values(state="done", payload={})
    if session.exec(closing).rowcount and effect and effect(session) == "forget":
        session.exec(delete(Inbox).where(col(Inbox.id) == item.id))


def _put_back(session: Session, item: Inbox, error: Exception) -> None:
    if not (row := session.exec(select(Inbox).where(Inbox.id == item.id, UNFINISHED)).first()):
        return
    row.state = "new"
    if isinstance(error, Unavailable):
        log.info("%s waits: %s", item.key, error)
        row.not_before = time.time() + error.retry_after
        if item.kind != "notice":
            tell_operator(session, error)
        return
    log.error("%s failed", item.key, exc_info=error)
    row.attempts += 1
    row.not_before = time.time() + 2**row.attempts
    if row.attempts >= MOST_ATTEMPTS:
        row.state = "failed"
        if item.kind != "notice":
            notify(session, f"failed/{item.key}", f"I could not handle {item.key} and set it aside. The log says why.")
