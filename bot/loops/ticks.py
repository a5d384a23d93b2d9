"""What happens when a loop's time has come."""

import logging
import time
from functools import partial

from sqlmodel import Session, col, delete

from bot.children import advance_all
from bot.clock import Clock
from bot.errors import LoopbotError, Unavailable
from bot.loops.kinds import KINDS
from bot.parts import Parts
from bot.routines.due import LOOK_SECONDS, fire_due
from bot.routines.lifecycle import CLOCK, TIMED
from bot.routines.strikes import clear_strikes, strike
from bot.store.brake import mind_the_brake
from bot.store.database import Work, ring
from bot.store.inbox import notify
from bot.store.tables import Inbox, Loop, Tick

log = logging.getLogger(__name__)


async def keep_time(parts: Parts) -> None:
    with parts.db.listen(CLOCK) as bell:
        async with Clock(bell.rung.set) as clock:
            while True:
                try:
                    clock.wake_at(await parts.db.transact(lambda session: fire_due(session, time.time())))
                    await advance_all(parts)
                except Unavailable as outage:
                    log.warning("%s", outage)
                await bell.wait(LOOK_SECONDS)


async def after_tick(parts: Parts, item: Inbox) -> Work[None]:
    def load(session: Session) -> Loop:
        mind_the_brake(session)
        return session.get_one(Loop, item.payload["loop"])

    loop = await parts.db.transact(load)
    if loop.state != "active":
        return partial(_set_aside, loop_id=loop.id, item=item)
    try:
        effect = await KINDS[loop.kind].tick(parts, loop, item)
    except Unavailable:
        raise
    except LoopbotError as error:
        return partial(_failed, loop_id=loop.id, key=item.key, reason=str(error))

    def finish(session: Session) -> None:
        if loop.kind not in TIMED:
            clear_strikes(session.get_one(Loop, loop.id))
        if effect:
            effect(session)
        ring(session, CLOCK)

    return finish


def _set_aside(session: Session, loop_id: int, item: Inbox) -> None:
    """A loop that was paused between its time and its tick makes the tick up when it is resumed."""
    loop = session.get_one(Loop, loop_id)
    if loop.state != "stopped" and not item.payload["manual"]:
        loop.next_tick = item.payload["due"]
        session.exec(delete(Tick).where(col(Tick.loop_id) == loop_id, col(Tick.due) == loop.next_tick))
        session.exec(delete(Inbox).where(col(Inbox.id) == item.id))


def _failed(session: Session, loop_id: int, key: str, reason: str) -> None:
    loop = session.get_one(Loop, loop_id)
    if strike(session, loop, reason, reason):
        notify(session, key, f"L{loop.id} failed. {reason}", person=loop.owner)
