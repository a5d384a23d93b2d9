"""Looks through a channel's recent history for chores that a loop could take over. It only ever proposes."""

import re
import time
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

from pydantic import BaseModel

from bot.digests.excerpts import Excerpt, Source, excerpts
from bot.digests.reading import ChannelReader, Window
from bot.errors import UsageError
from bot.parts import Parts
from bot.schedule import parse_when, split_when
from bot.text import tagged
from bot.values import DAY

DAYS = 30
LONGEST_MESSAGE = 240  # enough to tell what is asked for, so that weeks fit in one call
LONGEST_TASK = 300
LEAST_OCCASIONS = 2
MOST_PROPOSALS = 3
ANSWER_TOKENS = 4000
_OPTION = re.compile(r"(?<!\S)(?:--|[—–])-*\w")


class Answer(BaseModel):
    why: str
    yes: bool


class Chore(BaseModel):
    title: str
    sources: list[int]
    checkable: Answer
    clear: Answer
    rhythmic: Answer
    when: str
    task: str


class Chores(BaseModel):
    chores: list[Chore] = []


@dataclass(frozen=True)
class Proposal:
    chore: Chore
    occasions: Sequence[Source]  # one message of each thread that it came up in
    command: str | None  # only if all three answers are yes


@dataclass(frozen=True)
class Survey:
    messages: int
    whole: bool  # else only the newest messages fitted
    proposals: Sequence[Proposal] = ()


async def survey(parts: Parts, channel: str, person: str) -> Survey:
    now, zone = time.time(), (await parts.directory.person(person)).tz
    async with aclosing(ChannelReader(parts.slack, channel, Window(now - DAYS * DAY, now)).threads()) as threads:
        excerpt = await anext(excerpts(threads, LONGEST_MESSAGE), Excerpt([]))
    if len({line.source.root for line in excerpt.lines}) < LEAST_OCCASIONS:
        return Survey(excerpt.messages, excerpt.last)
    setting = tagged("setting", f"zone: {zone}\nrepositories: {', '.join(parts.config.repos) or 'none'}")
    answer = await parts.clerk(person).ask(
        "suggest", f"{setting}\n\n{excerpt.for_model()}", Chores, max_tokens=ANSWER_TOKENS
    )
    proposals = [
        Proposal(chore, occasions, command_for(chore, zone, now))
        for chore in answer.chores
        if len(occasions := _occasions(chore, excerpt)) >= LEAST_OCCASIONS
    ]
    proposals.sort(key=lambda proposal: not proposal.command)
    return Survey(excerpt.messages, excerpt.last, proposals[:MOST_PROPOSALS])


def command_for(chore: Chore, zone: str, now: float) -> str | None:
    """The model's words fill a time and a text. They cannot add an option, and so never a shell command."""
    when, task = _visible(chore.when), _visible(chore.task)
    if not (chore.checkable.yes and chore.clear.yes and chore.rhythmic.yes):
        return None
    if not 0 < len(task) <= LONGEST_TASK or len(when) > LONGEST_TASK // 5 or _OPTION.search(f"{when} {task}"):
        return None
    try:
        schedule = parse_when(when, zone, now)
        reads_as_meant = split_when(f"{when} {task}", zone, now) == (schedule, task)
    except UsageError:
        return None
    return f"/schedule {when} {task}" if reads_as_meant and schedule.once is None else None


def _visible(text: str) -> str:
    """A person confirms what they can see."""
    return " ".join("".join(filter(str.isprintable, " ".join(text.split()))).split())


def _occasions(chore: Chore, excerpt: Excerpt) -> list[Source]:
    return sorted({line.source.root: line.source for line in excerpt.cited(chore.sources)}.values())
