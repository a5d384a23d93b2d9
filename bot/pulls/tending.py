"""One look at an open pull request, whether the bot follows it by itself or a loop asks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlalchemy import ColumnElement
from sqlmodel import Session

from bot.config import Repo
from bot.errors import LoopbotError
from bot.github.activity import Activity, read_activity
from bot.parts import Parts
from bot.pulls.answering import promise_reply
from bot.pulls.jobs import GivingUp, Job, Planner
from bot.pulls.memory import Memory
from bot.pulls.news import News, bulletin, link_to, news_of
from bot.runs.queue import start_run
from bot.runs.spec import RunSpec
from bot.slack import content
from bot.slack.content import Content
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Loop, Pull
from bot.threads.branches import last_finished
from bot.threads.places import is_shared

log = logging.getLogger(__name__)

PRIORITY = 4
Keeper = TypeVar("Keeper", Pull, Loop)


@dataclass(frozen=True)
class Mandate:
    """Leave to work on a pull request."""

    repo: Repo
    loop_id: int | None  # whose caps pay, with the person's
    person: str | None
    rivals: ColumnElement[bool]  # the runs that must be over first
    first: RunSpec | None = None  # what the pull request was made for, if it is the bot's own


async def look_at(parts: Parts, repo_name: str, number: int) -> tuple[Repo, Activity]:
    repo = parts.config.repo(repo_name)
    if not (parts.github and (slug := parts.slug(repo))):
        raise LoopbotError(f"I can no longer reach {repo_name} on GitHub. Check GITHUB_TOKEN and loopbot.toml.")
    return repo, await read_activity(parts.github, slug, number)


async def out_of_outsiders_sight(parts: Parts, place: Place, person: str | None) -> Place:
    return Place(person) if person and await is_shared(parts, place.channel) else place


async def tend(
    parts: Parts,
    keeper: Keeper,
    activity: Activity,
    place: Place,
    mandate: Mandate | None,
    more_news: Sequence[News] = (),
) -> Work[None] | None:
    """Tell what is new, and start the next job if there is leave. The keeper's memory makes each happen once."""
    before, memory = Memory.of(keeper.memory), Memory.of(keeper.memory)
    news = [item for item in more_news if item.key not in memory.told] + news_of(activity, memory.told)
    memory.told += [item.key for item in news]
    if activity.ci.green and any(item.key.startswith("passed/") for item in news):
        memory.failures = []
    last = await parts.db.transact(partial(last_finished, which=mandate.rivals)) if mandate else None
    job, memory = await _plan(parts, activity, memory, mandate) if mandate and last is not None else (None, memory)
    if memory == before:
        return None
    guests = await parts.directory.has_guests(place.channel)
    key = f"pull:{'L' if isinstance(keeper, Loop) else 'P'}{keeper.id}"

    def keep(session: Session) -> None:
        current = session.get_one(type(keeper), keeper.id)
        overtaken = mandate and isinstance(job, Job) and last_finished(session, mandate.rivals) != last
        if overtaken or current.state not in ("open", "active") or Memory.of(current.memory) != before:
            return
        current.memory = memory.laid_over(current.memory)
        if news:
            post(session, f"{key}:{news[0].key}", place, bulletin(activity.pull, news, guests=guests))
        if mandate and isinstance(job, GivingUp):
            whom = f"{content.person(mandate.person)} " if mandate.person else ""
            text = f":warning: {whom}{link_to(activity.pull, 'Pull request')} needs a person. {job.reason}"
            post(session, f"{key}:{job.key}", place, Content(text=text))
        elif mandate and isinstance(job, Job):
            where = {"channel": place.channel, "thread_ts": place.thread_ts, "priority": PRIORITY}
            run = start_run(session, job.spec, loop_id=mandate.loop_id, person=mandate.person, **where)
            if job.remarks:
                promise_reply(session, run, activity, job.remarks)

    return keep


async def _plan(
    parts: Parts, activity: Activity, memory: Memory, mandate: Mandate
) -> tuple[Job | GivingUp | None, Memory]:
    """Trouble with git or a log puts the job off, and must not hold back the news."""
    assert parts.github
    planner = Planner(parts, parts.github, mandate.repo, activity, memory.model_copy(deep=True), mandate.first)
    try:
        return await planner.next_job(), planner.memory
    except LoopbotError as error:
        log.warning("work on %s waits: %s", activity.pull.url, error)
        return None, memory
