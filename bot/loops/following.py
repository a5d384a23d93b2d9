"""Follows the bot's own pull requests."""

import logging
from functools import partial

from sqlmodel import select

from bot.errors import LoopbotError
from bot.loops.parts import Parts
from bot.loops.proactive import dispatch
from bot.loops.publishing import refresh_pull
from bot.loops.routines import LOOPS
from bot.store.tables import Pull

log = logging.getLogger(__name__)

EVERY_SECONDS = 120


async def follow_pulls(parts: Parts) -> None:
    """A pull request that was merged or closed makes room for a report that waits."""
    with parts.db.listen(LOOPS) as bell:
        while True:
            try:
                for pull in await parts.db.transact(lambda s: s.exec(select(Pull).where(Pull.state == "open")).all()):
                    await refresh_pull(parts, pull)
                await parts.db.transact(partial(dispatch, parts=parts))
            except LoopbotError as error:
                log.warning("%s", error)
            await bell.wait(EVERY_SECONDS)
