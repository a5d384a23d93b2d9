"""/loop and /schedule."""

import contextlib
import re
import time
from functools import partial

from sqlmodel import Session

from bot import values
from bot.chores.catalogue import chore_in
from bot.chores.issues import on_github
from bot.commands import control, pull_watch
from bot.commands.asked import Asked, Verb
from bot.commands.goals import repo_for
from bot.commands.grammar import Command, unquoted
from bot.commands.loop_card import loop_card
from bot.commands.managing import MANAGING, manage
from bot.commands.targets import ID
from bot.commands.timing import LOOP_SHAPE, SCHEDULE_SHAPE, loop_timing, schedule_timing
from bot.errors import UsageError
from bot.feedback.watches import default_repo
from bot.parts import Parts
from bot.routines.expiry import LIFETIME
from bot.routines.lifecycle import reschedule, start_loop
from bot.schedule import Schedule, parse_when
from bot.schedule.phrases import MONTH
from bot.skills.names import TRIAGE, UPKEEP
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Json, Loop
from bot.timed.sources import source_named
from bot.timed.spec import TimedSpec, place_for

OPTIONS = ("repo", "source", "until", "if", "run")
PULL_SECONDS = 300
# What can only be a command, although it stands in no backticks.
_SHELL = re.compile(
    r"(?:\./|\[\[? |! |(?:test|grep|ls) -|(?:ba)?sh \S+\.sh|python3? (?:-|\S+\.py)|(?:true|false|exit \d+)$)"
)
_DATE = re.compile(rf"(?i)(?:yesterday|{MONTH}|[\d\s/.:,-]|[ap]m|st|nd|rd|th|at)++")
# "check CI until it passes" names its end; "list the orders that wait until approved" does not.
_CLOSING_CONDITION = re.compile(r"(?i)\buntil ((?:it|they|there|the .{1,80} (?:is|are|pass|passes))\b[^.;]{0,200})\.?$")


async def timed(kind: str, parts: Parts, asked: Asked, command: Command) -> Work[None]:
    if managed := await manage(kind, parts, asked, command):
        return managed
    person = await parts.directory.person(asked.user)
    now, zone = time.time(), person.tz
    schedule, text = loop_timing(command.text, zone) if kind == "loop" else schedule_timing(command.text, zone, now)
    expiry = {"expires": now + LIFETIME} if kind == "loop" else {}
    if spec := await pull_watch.recognise(parts, text):
        if command.options.keys() - {"repo"} or schedule.once:
            raise UsageError("A pull request watch takes only an interval. It ends at the merge or close.")
        kind, schedule = "pull", Schedule(every=PULL_SECONDS, zone=schedule.zone) if schedule.paced else schedule
    else:
        spec = await _spec(parts, asked, command, unquoted(text), schedule.zone)
    here = await parts.directory.channel(asked.place.channel)
    home = asked.place.channel if here.among_ourselves else asked.user
    spec |= expiry | {"thread_ts": asked.place.thread_ts if home == asked.place.channel else None}
    draft = Loop(kind=kind, owner=asked.user, channel=home, spec=spec, schedule=schedule.model_dump(), created=now)
    speaks_in = Place(home) if kind == "pull" else await place_for(parts, draft)

    def start(session: Session) -> None:
        moved = speaks_in.channel != asked.place.channel
        loop = start_loop(session, Loop(**draft.model_dump(exclude={"id"})))
        card = loop_card(parts.config, loop, person.name, moved=moved)
        if moved:
            asked.reply(session, card)
        else:
            post(session, f"announce:{asked.key}", asked.place, card)

    return start


async def slow(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    name, _, interval = command.text.partition(" ")
    loop, every = await control.own_loop(parts, asked, Command(name)), values.interval(interval)

    def change(session: Session) -> None:
        current = control.living(session, loop)
        before = Schedule.model_validate(current.schedule)
        if not before.every or every < before.every:
            raise UsageError(f"L{loop.id} does not run more often than that.")
        reschedule(session, current, Schedule(every=every, zone=before.zone))
        asked.reply(session, f"L{loop.id} now runs every {values.in_words(every)}.")

    return change


async def _spec(parts: Parts, asked: Asked, command: Command, text: str, zone: str) -> Json:
    option = command.option
    if not text and not option("run"):
        raise UsageError("Say what to do each time, or give a script with --run.")
    spec = TimedSpec(text=text, condition=option("if"), script=option("run"))
    if name := option("source"):
        spec.source = source_named(parts.config, parts.settings, name)
    spec.chore = None if spec.script else chore_in(text, parts.config.repos)
    if spec.chore:
        spec.repo = await repo_for(parts, asked, command)
    elif name := option("repo"):
        spec.repo = parts.config.repo(name).name
    else:
        spec.repo = await default_repo(parts, asked.place.channel, text)
    if until := option("until"):
        if "until" in command.in_backticks or _SHELL.match(until):
            spec.until_check = until
        else:
            spec.until_time = _moment(until, zone)
            spec.until_words = None if spec.until_time else until
        if spec.until_words and _DATE.fullmatch(until):
            raise UsageError(f"--until {until} is not a time that is still to come.")
    elif not spec.chore and (condition := _CLOSING_CONDITION.search(text)):
        spec.until_words = condition[1]
    if spec.chore and (spec.source or (spec.until_words and spec.chore != UPKEEP)):
        raise UsageError(f"{spec.chore} takes no --source, and its --until is a time or a command in backticks.")
    if spec.chore == TRIAGE and spec.repo:
        on_github(parts, spec.repo)
    if spec.commands or spec.chore:
        await parts.benches.workspaces.self_test()
    return spec.model_dump()


def _moment(words: str, zone: str) -> float | None:
    for phrase in (words, f"today {words}", f"tomorrow {words}", f"{words} 23:59"):
        with contextlib.suppress(UsageError):
            return parse_when(phrase, zone, time.time()).once
    return None


VERBS = (
    Verb(
        "loop",
        partial(timed, "loop"),
        "/loop 15m look for new errors --source sentry --until the release is out",
        "repeat something for up to 7 days",
        OPTIONS,
        needs="stop",
        shape=f"{MANAGING}|{LOOP_SHAPE}",
    ),
    Verb(
        "schedule",
        partial(timed, "schedule"),
        "/schedule weekdays at 9 list the TODOs that were added",
        "do something at set times, or once",
        OPTIONS,
        needs="stop",
        shape=f"{MANAGING}|{SCHEDULE_SHAPE}",
    ),
    Verb("slow", slow, shape=rf"{ID} \d+s"),
)
