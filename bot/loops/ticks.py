"""What happens when a loop's time has come."""

import logging
import time
from functools import partial

from sqlmodel import Session

from bot.clock import Clock, Every
from bot.errors import LoopbotError
from bot.loops.endings import after_ending
from bot.loops.parts import Handlers, Parts
from bot.loops.routines import LOOPS, fire, living_loops
from bot.loops.watch import scan
from bot.store.database import Work
from bot.store.tables import Inbox, Loop

log = logging.getLogger(__name__)

SYNC_SECONDS = 30


async def keep_time(parts: Parts) -> None:
    async def tick(loop_id: int) -> None:
        await parts.db.transact(partial(_fire_on_time, loop_id=loop_id))

    with parts.db.listen(LOOPS) as bell:
        async with Clock(tick) as clock:
            while True:
                try:
                    loops = await parts.db.transact(living_loops)
                    clock.keep(
                        {
                            loop.id: Every(loop.schedule["every"], loop.created)
                            for loop in loops
                            if loop.state == "active"
                        }
                    )
                except LoopbotError as error:
                    log.warning("%s", error)
                await bell.wait(SYNC_SECONDS)


def catch_up(session: Session) -> None:
    """Slack keeps no events for a closed socket, so each new connection starts with a scan."""
    for loop in living_loops(session):
        fire(session, loop.id, f"connected/{time.time()}")


async def after_tick(parts: Parts, item: Inbox) -> Work[None] | None:
    loop = await parts.db.transact(lambda session: session.get_one(Loop, item.payload["loop"]))
    return await scan(parts, loop) if loop.state == "active" else None


def _fire_on_time(session: Session, loop_id: int) -> None:
    loop = session.get_one(Loop, loop_id)
    fire(session, loop_id, f"{loop.schedule['every']}/{round((time.time() - loop.created) / loop.schedule['every'])}")


HANDLERS: Handlers = {"tick": after_tick, "ending": after_ending}
