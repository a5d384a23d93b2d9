"""Follows the bot's own pull requests, in the threads where their work began."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from sqlmodel import Session, col, select

from bot.config import Repo
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.feedback.fixes import start_fixes
from bot.github.activity import Activity
from bot.parts import Parts
from bot.pulls.news import News
from bot.pulls.publishing import refresh_pull
from bot.pulls.settling import settle
from bot.pulls.tending import Mandate, look_at, out_of_outsiders_sight, tend
from bot.routines.lifecycle import LOOPS, TIMED
from bot.runs.spec import RunSpec
from bot.slack.content import code
from bot.slack.outbox import Place
from bot.store.brake import why_halted
from bot.store.inbox import notify, tell_operator
from bot.store.tables import Loop, Pull, Run
from bot.threads.branches import head_of, on_branch, runs_on
from bot.threads.places import adopt_threads, place_of, rivals_in

log = logging.getLogger(__name__)

EVERY_SECONDS = 60
AT_ONCE = 4


async def follow_pulls(parts: Parts) -> None:
    with parts.db.listen(LOOPS) as bell:
        while True:
            try:
                await look_at_all(parts)
            except LoopbotError as error:
                log.warning("%s", error)
            await bell.wait(EVERY_SECONDS)


async def look_at_all(parts: Parts) -> None:
    if await parts.db.transact(why_halted):
        return
    slots = asyncio.Semaphore(AT_ONCE)

    async def look(pull: Pull) -> None:
        assert pull.number
        try:
            async with slots:
                await follow(parts, pull, *await look_at(parts, pull.repo, pull.number))
        except Exception as error:  # one pull request must not keep the others from being looked at
            log.warning("%s was not looked at: %s", pull.url, error, exc_info=not isinstance(error, LoopbotError))
            if isinstance(error, Unavailable):
                await parts.db.transact(partial(tell_operator, outage=error))
            elif isinstance(error, UsageError):  # its repository has left loopbot.toml
                text = f"I can no longer follow my pull requests in {pull.repo}. {error}"
                await parts.db.transact(partial(notify, key=f"unfollowed/{pull.repo}", text=text))

    unsettled = select(Pull).where(col(Pull.number).is_not(None), col(Pull.settled).is_(None))
    await asyncio.gather(*map(look, await parts.db.transact(lambda session: session.exec(unsettled).all())))
    await parts.db.transact(partial(start_fixes, parts=parts))


async def follow(parts: Parts, pull: Pull, repo: Repo, activity: Activity, patron: Loop | None = None) -> Place:
    """Says where it speaks. `patron` is a loop on this pull request, which pays if the work's own loop is halted."""
    runs, loop = await parts.db.transact(partial(_load, pull=pull))
    first = runs[0]
    person = first.person or (loop.owner if loop else None)
    place = await out_of_outsiders_sight(parts, place_of(first), person)
    if activity.pull.state != "open":
        await settle(parts, pull, activity.pull, place)
        return place
    if pull.state != "open":  # a person reopened it
        await refresh_pull(parts, pull)

    rivals = on_branch(pull.repo, pull.branch) | rivals_in(place)
    mandate = partial(Mandate, repo=repo, rivals=rivals, first=RunSpec.model_validate(first.spec))
    leave = mandate(loop_id=patron.id, person=patron.owner) if patron else None
    if loop and loop.kind in TIMED and loop.state != "paused":
        # Such a loop may end by itself, and takes every run of its own for a tick.
        leave = mandate(loop_id=None, person=person)
    elif not loop or loop.state == "active":
        leave = mandate(loop_id=first.loop_id, person=person)
    if effect := await tend(parts, pull, activity, place, leave, _pushes(pull, activity, runs)):
        await parts.db.transact(effect)
    return place


def _load(session: Session, pull: Pull) -> tuple[Sequence[Run], Loop | None]:
    adopt_threads(session)
    runs = runs_on(session, pull.repo, pull.branch)
    return runs, session.get(Loop, runs[0].loop_id) if runs[0].loop_id else None


def _pushes(pull: Pull, activity: Activity, runs: Sequence[Run]) -> list[News]:
    head = activity.pull.head
    if head in map(head_of, runs):
        return []
    line = f":arrow_up: Somebody pushed {code(head[:7])}. My receipt is of the earlier commit {code(pull.head[:7])}."
    return [News(f"pushed/after/{pull.head}", line)]
