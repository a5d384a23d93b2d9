"""/loopbot digest, and the digest that comes with a watch."""

import contextlib
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from sqlmodel import Session, select

from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import channel_named
from bot.digests.audience import may_hold
from bot.digests.page import listed
from bot.errors import UsageError
from bot.feedback.watches import WatchSpec
from bot.loops.digest import DigestSpec
from bot.parts import Parts
from bot.routines.lifecycle import living_loops, reschedule, start_loop, stop_loop
from bot.schedule import Schedule, describe, parse_when, upcoming
from bot.schedule.times import local
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.outbox import post
from bot.store.database import Work
from bot.store.tables import Loop
from bot.threads.buttons import loop_buttons
from bot.threads.places import where

USUAL_TIME = "at 09:00"
MOST_CHANNELS = 20
_CHANNEL = r"(<#\w+>|#[^\s#,]+)(?:\s*,)?(?:\s+and\b)?"
_WHEN = r"(?:at|daily|every|weekdays)\b.{0,40}|\d[\d:.apm ]*"


async def digest(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    names, when = re.findall(_CHANNEL, command.text), re.sub(_CHANNEL, " ", command.text).strip()
    if when.lower() in ("off", "stop", "cancel", "now", "list"):
        raise UsageError("`/loopbot list` shows a digest's id. `/loopbot run ID` sends it now, and `stop ID` ends it.")
    if len(names) > MOST_CHANNELS:
        raise UsageError(f"One digest covers {MOST_CHANNELS} channels at most. Make several.")
    channels = list(dict.fromkeys([(await channel_named(parts, asked, name)).id for name in names or [""]]))
    schedule = await _schedule(parts, asked, when or USUAL_TIME)
    place = await _place(parts, asked, command.option("report-to"), channels)
    existing = await parts.db.transact(partial(_digest_at, place=place, channels=channels))
    if existing:
        await parts.gatekeeper.require(asked.user, "change", owner=existing.owner)

    def start(session: Session) -> None:
        spec = DigestSpec(channels=channels)
        loop = _digest_at(session, place, channels) or _start(session, asked.user, place, spec, schedule)
        loop.spec = spec.model_dump()
        if when:
            reschedule(session, loop, schedule)
        if place == asked.place.channel:
            post(session, f"announce:{asked.key}", asked.place, _card(parts, loop))
        else:
            asked.reply(session, _card(parts, loop))

    return start


async def digest_with_watch(
    parts: Parts, asked: Asked, option: str | None, channel: str, spec: WatchSpec, existing: Loop | None
) -> Callable[[Session, Loop], Loop | None]:
    """What a watch command does about its digest. One that was declined stays off until --digest asks for it."""
    choice = (option or "").lower()
    timed = choice not in ("", "on", "off")
    try:
        schedule = await _schedule(parts, asked, option if option and timed else USUAL_TIME)
    except UsageError as error:
        raise UsageError(f"--digest takes off, on or a time such as 17:30. {error}") from None
    place = spec.report_to or channel
    if not await may_hold(parts, place, [channel]):
        place = existing.owner if existing else asked.user

    def settle(session: Session, watch: Loop) -> Loop | None:
        tied = next(filter(is_tied, digests_of(session, channel)), None)
        there = _digest_at(session, place, [channel])
        if tied and (choice == "off" or there not in (None, tied)):
            stop_loop(session, tied, f"a change to L{watch.id}")
        if there and there is not tied:  # somebody's own, which a watch does not change
            return there
        if choice == "off" or (existing and not tied and not choice):
            return None
        own = DigestSpec(channels=[channel], watch=watch.id)
        loop = tied or _start(session, watch.owner, place, own, schedule)
        loop.key, loop.owner, loop.channel, loop.spec = _key(place, [channel]), watch.owner, place, own.model_dump()
        if timed:
            reschedule(session, loop, schedule)
        return loop

    return settle


def digests_of(session: Session, channel: str) -> list[Loop]:
    return [loop for loop in living_loops(session) if loop.kind == "digest" and channel in loop.spec["channels"]]


def is_tied(loop: Loop) -> bool:
    return DigestSpec.model_validate(loop.spec).watch is not None


async def _schedule(parts: Parts, asked: Asked, when: str) -> Schedule:
    schedule = _completed(when, (await parts.directory.person(asked.user)).tz, time.time())
    if schedule.once is not None:
        raise UsageError("A digest repeats. Give a time of day, or words such as weekdays at 9.")
    return schedule


def _completed(when: str, zone: str, now: float) -> Schedule:
    """A time of day alone means every day, and days alone mean the usual time."""
    for phrase in (f"daily {when}", f"{when} {USUAL_TIME}"):
        with contextlib.suppress(UsageError):
            return parse_when(phrase, zone, now)
    return parse_when(when, zone, now)


async def _place(parts: Parts, asked: Asked, report_to: str | None, channels: Sequence[str]) -> str:
    if not report_to:
        return asked.place.channel if await may_hold(parts, asked.place.channel, channels) else asked.user
    target = await channel_named(parts, asked, report_to)
    if not await may_hold(parts, target.id, channels):
        raise UsageError(f"Not everyone who reads #{target.name} may see that digest. Choose another channel.")
    return target.id


def _key(place: str, channels: Sequence[str]) -> str:
    return f"digest:{place}:{','.join(sorted(channels))}"


def _digest_at(session: Session, place: str, channels: Sequence[str]) -> Loop | None:
    return session.exec(select(Loop).where(Loop.key == _key(place, channels))).first()


def _start(session: Session, owner: str, place: str, spec: DigestSpec, schedule: Schedule) -> Loop:
    loop = Loop(kind="digest", owner=owner, channel=place, spec=spec.model_dump(), schedule=schedule.model_dump())
    loop.key = _key(place, spec.channels)
    return start_loop(session, loop)


def _card(parts: Parts, loop: Loop) -> Content:
    schedule, caps = Schedule.model_validate(loop.schedule), parts.config.caps
    heading = f"Digest of {listed(loop.spec['channels'])} as L{loop.id}"
    times = "; ".join(local(moment, schedule.zone) for moment in islice(upcoming(schedule, time.time()), 3))
    lines = [
        f":newspaper: *{heading}*, for {content.person(loop.owner)}",
        f"It goes to {where(loop.channel)} {escape(describe(schedule))}, unless nothing happened. Next: {times}.",
        "It has themes, decisions, open questions, who waits for an answer, and an account of my own work.",
        f"It costs ${min(caps.loop_usd, caps.day_usd):.2f} a day at most, and runs until a member stops it.",
    ]
    if loop.state == "paused":
        lines.append(f"It is paused. `/loopbot resume L{loop.id}` starts it again.")
    return content.card("\n".join(lines), *loop_buttons(loop.id), heading=heading)


VERBS = (
    Verb(
        "digest",
        digest,
        "/loopbot digest #feedback #support at 09:00",
        "a daily summary of channels, and of my work there",
        ("report-to",),
        shape=rf"(?i)(?:{_CHANNEL}\s*)*(?:{_WHEN})?",
    ),
)
