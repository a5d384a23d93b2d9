"""What happens when a loop's time has come."""

import logging
import time
from functools import partial

from sqlmodel import Session, select

from bot.clock import Clock, Every
from bot.errors import LoopbotError
from bot.loops.parts import Parts
from bot.loops.proactive import dispatch
from bot.loops.publishing import refresh_pull
from bot.loops.routines import LOOPS, fire, living_loops
from bot.loops.watch import scan
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Pull

log = logging.getLogger(__name__)

PULLS_SECONDS = 120


async def keep_time(parts: Parts) -> None:
    async def tick(loop_id: int) -> None:
        await parts.db.transact(partial(_fire_on_time, loop_id=loop_id))

    with parts.db.listen(LOOPS) as bell:
        async with Clock(tick) as clock:
            while True:
                try:
                    loops = await parts.db.transact(living_loops)
                    clock.keep(
                        {loop.id: Every(loop.spec["every"], loop.created) for loop in loops if loop.state == "active"}
                    )
                    await _follow_pulls(parts)
                except LoopbotError as error:
                    log.warning("%s", error)
                await bell.wait(PULLS_SECONDS)


def catch_up(session: Session) -> None:
    """Slack keeps no events for a closed socket, so each new connection starts with a scan."""
    for loop in living_loops(session):
        fire(session, loop.id, f"connected/{time.time()}")


async def after_tick(parts: Parts, item: Inbox) -> Work[None] | None:
    loop = await parts.db.transact(lambda session: session.get_one(Loop, item.payload["loop"]))
    return await scan(parts, loop) if loop.state == "active" else None


def _fire_on_time(session: Session, loop_id: int) -> None:
    loop = session.get_one(Loop, loop_id)
    fire(session, loop_id, f"{loop.spec['every']}/{round((time.time() - loop.created) / loop.spec['every'])}")


async def _follow_pulls(parts: Parts) -> None:
    """A pull request that was merged or closed makes room for a report that waits."""
    try:
        for pull in await parts.db.transact(
            lambda session: session.exec(select(Pull).where(Pull.state == "open")).all()
        ):
            await refresh_pull(parts, pull)
    finally:
        await parts.db.transact(partial(dispatch, parts=parts))
