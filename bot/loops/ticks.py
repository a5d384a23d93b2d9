"""What happens when a loop's time has come."""

import logging
import time
from functools import partial

from sqlmodel import Session, col, delete, select

from bot.children import advance_all, after_handing_out
from bot.clock import Clock
from bot.errors import LoopbotError, Unavailable
from bot.loops.endings import after_child, after_ending
from bot.loops.kinds import KINDS
from bot.loops.timed_endings import after_tick_family, after_tick_run
from bot.parts import Handlers, Parts
from bot.routines.due import LOOK_SECONDS, fire_due
from bot.routines.lifecycle import CLOCK, TIMED, fire, stop_digests_of
from bot.routines.strikes import clear_strikes, strike
from bot.skills.names import TICK, UPKEEP
from bot.store.brake import BRAKED_SECONDS, why_halted
from bot.store.database import Work, ring
from bot.store.inbox import notify
from bot.store.inbox_worker import Effect
from bot.store.tables import Inbox, Loop, Run, Tick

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


def catch_up(session: Session) -> None:
    """Slack keeps no events for a closed socket, so each new connection starts with a scan of the watched channels."""
    for loop_id in session.exec(select(Loop.id).where(Loop.kind == "watch", Loop.state == "active")).all():
        fire(session, loop_id, f"connected/{time.time()}")


async def after_tick(parts: Parts, item: Inbox) -> Work[None]:
    def load(session: Session) -> Loop:
        _mind_the_brake(session)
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
            clear_strikes(session.get_one(Loop, loop.id, with_for_update=True))
        if effect:
            effect(session)
        ring(session, CLOCK)

    return finish


async def after_run(parts: Parts, item: Inbox) -> Effect | None:
    def load(session: Session) -> tuple[Run, Loop | None]:
        _mind_the_brake(session)  # an ending may push, and open a pull request
        run = session.get_one(Run, item.payload["run"])
        return run, session.get(Loop, run.loop_id) if run.loop_id else None

    run, loop = await parts.db.transact(load)
    if run.parent_id:
        return await after_child(parts, run)
    if not (loop and loop.kind in TIMED and (run.orders or run.spec.get("skill") in (TICK, UPKEEP))):
        return await after_ending(parts, item)
    effect = await (after_tick_family if run.orders else after_tick_run)(parts, item, loop, run)

    def finish(session: Session) -> None:
        effect(session)
        ring(session, CLOCK)

    return finish


async def after_unwatching(parts: Parts, item: Inbox) -> Work[None]:
    return partial(stop_digests_of, watch_id=item.payload["loop"])


def _mind_the_brake(session: Session) -> None:
    if reason := why_halted(session):
        raise Unavailable(reason, retry_after=BRAKED_SECONDS)


def _set_aside(session: Session, loop_id: int, item: Inbox) -> None:
    """A loop that was paused between its time and its tick makes the tick up when it is resumed."""
    loop = session.get_one(Loop, loop_id, with_for_update=True)
    if loop.state != "stopped" and not item.payload["manual"]:
        loop.next_tick = item.payload["due"]
        session.exec(delete(Tick).where(col(Tick.loop_id) == loop_id, col(Tick.due) == loop.next_tick))
        session.exec(delete(Inbox).where(col(Inbox.id) == item.id))


def _failed(session: Session, loop_id: int, key: str, reason: str) -> None:
    loop = session.get_one(Loop, loop_id, with_for_update=True)
    if strike(session, loop, reason, reason):
        notify(session, key, f"L{loop.id} failed. {reason}", person=loop.owner)


HANDLERS: Handlers = {
    "tick": after_tick,
    "ending": after_run,
    "family": after_handing_out,
    "unwatched": after_unwatching,
}
