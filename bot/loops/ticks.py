"""What happens when a loop's time has come."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator

from sqlmodel import Session, col, select, update

from bot.clock import Clock
from bot.errors import Unavailable
from bot.loops.due import HELD_SECONDS, LOOK_SECONDS, fire_due
from bot.loops.endings import after_ending
from bot.loops.kinds import KINDS
from bot.loops.parts import Handlers, Parts
from bot.loops.routines import CLOCK, fire
from bot.store.brake import why_halted
from bot.store.database import Database, Work, ring
from bot.store.inbox_worker import CLAIM_SECONDS
from bot.store.tables import Inbox, Loop

log = logging.getLogger(__name__)


async def keep_time(parts: Parts) -> None:
    with parts.db.listen(CLOCK) as bell:
        async with Clock(bell.rung.set) as clock:
            while True:
                try:
                    clock.wake_at(await parts.db.transact(lambda session: fire_due(session, time.time())))
                except Unavailable as outage:
                    log.warning("%s", outage)
                await bell.wait(LOOK_SECONDS)


def catch_up(session: Session) -> None:
    """Slack keeps no events for a closed socket, so each new connection starts with a scan of the watched channels."""
    for loop_id in session.exec(select(Loop.id).where(Loop.kind == "watch", Loop.state == "active")).all():
        fire(session, loop_id, f"connected/{time.time()}")


async def after_tick(parts: Parts, item: Inbox) -> Work[None] | None:
    def load(session: Session) -> Loop:
        _mind_the_brake(session)
        return session.get_one(Loop, item.payload["loop"])

    loop = await parts.db.transact(load)
    if loop.state != "active":
        return None
    async with _claimed(parts.db, item):
        effect = await KINDS[loop.kind].tick(parts, loop, item)

    def finish(session: Session) -> None:
        if effect:
            effect(session)
        ring(session, CLOCK)

    return finish


async def after_run(parts: Parts, item: Inbox) -> Work[None] | None:
    await parts.db.transact(_mind_the_brake)  # an ending may push and open a pull request
    return await after_ending(parts, item)


def _mind_the_brake(session: Session) -> None:
    if reason := why_halted(session):
        raise Unavailable(reason, retry_after=HELD_SECONDS)


@contextlib.asynccontextmanager
async def _claimed(db: Database, item: Inbox) -> AsyncIterator[None]:
    """A tick may outlast the inbox's claim on it, and no other worker must take it up meanwhile."""

    def extend(session: Session) -> None:
        session.exec(update(Inbox).where(col(Inbox.id) == item.id).values(not_before=time.time() + CLAIM_SECONDS))

    async def keep() -> None:
        while True:
            await asyncio.sleep(CLAIM_SECONDS / 3)
            with contextlib.suppress(Unavailable):
                await db.transact(extend)

    keeper = asyncio.create_task(keep())
    try:
        yield
    finally:
        keeper.cancel()


HANDLERS: Handlers = {"tick": after_tick, "ending": after_run}
