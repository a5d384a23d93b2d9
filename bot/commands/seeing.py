"""list, status and spend. Each person is shown only what they could read for themselves."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection, Sequence

from sqlmodel import Session, col, func, select

from bot import values
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import ID, can_see, named, require_sight
from bot.loops.kinds import KINDS
from bot.model.spending import spent_since
from bot.money import dollars, micro
from bot.parts import Parts
from bot.routines.lifecycle import LIVING, living_loops
from bot.runs.queue import LIVE
from bot.schedule import Schedule, describe
from bot.schedule.times import local
from bot.slack import content
from bot.slack.content import Content, escape
from bot.store.database import Work
from bot.store.tables import Loop, Report, Run
from bot.text import counted
from bot.threads.cards import run_card
from bot.threads.places import where
from bot.values import DAY, day_of

MESSAGE_CHARACTERS = 9000
MOST_MESSAGES = 4
PAGE = 100


async def list_all(parts: Parts, asked: Asked, command: Command, kinds: Collection[str] = ()) -> Work[None]:
    """`list 2` is the second page."""

    def living(session: Session) -> list[Loop | Run]:
        return [*session.exec(select(Run).where(LIVE).order_by(col(Run.id))), *living_loops(session)]

    page = values.count(command.text, "The page", 9999) if command.text.isdecimal() else 1
    of_kind = [subject for subject in await parts.db.transact(living) if not kinds or subject.kind in kinds]
    by_channel = {subject.channel: subject for subject in of_kind}
    sight = await asyncio.gather(*(can_see(parts, asked.user, subject) for subject in by_channel.values()))
    visible = {channel for channel, seen in zip(by_channel, sight, strict=True) if seen}
    listed = [subject for subject in of_kind if subject.channel in visible]
    shown, left = listed[(page - 1) * PAGE : page * PAGE], len(listed) - page * PAGE

    def reply(session: Session) -> None:
        lines = _loop_lines(session, [row for row in shown if isinstance(row, Loop)])
        lines += [_run_line(row) for row in shown if isinstance(row, Run)]
        if left > 0:
            lines.append(f"… and {left:,} more: `/loopbot list{'' if kinds else f' {page + 1}'}`")
        nothing = (
            "There is no such page." if listed else "Nothing is running. `/loopbot help` shows what can be started."
        )
        reply_lines(session, asked, lines or [nothing])

    return reply


async def status(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    if not command.text and not asked.place.thread_ts:
        return await list_all(parts, asked, command)
    subject = await named(parts, asked, command.text)
    await require_sight(parts, asked, subject)

    def reply(session: Session) -> None:
        if isinstance(subject, Run):
            card = run_card(session, parts, subject, guests=False)
            asked.reply(session, Content(text=card.text, blocks=card.blocks + content.section(escape(subject.reason))))
            return
        states = select(Report.state, func.count()).where(Report.loop_id == subject.id).group_by(col(Report.state))
        reports = ", ".join(f"{count:,} {state}" for state, count in session.exec(states))
        recent = session.exec(select(Run).where(Run.loop_id == subject.id).order_by(col(Run.id).desc()).limit(5))
        [heading] = _loop_lines(session, [subject])
        reply_lines(session, asked, [heading, *[f"Messages: {reports}"] * bool(reports), *map(_run_line, recent)])

    return reply


async def spend(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    def reply(session: Session) -> None:
        now, cap = time.time(), dollars(micro(parts.config.caps.day_usd))
        today = _spending(session, day_of(now), f"*Today (UTC):* {{}} of {cap}")
        reply_lines(session, asked, today + _spending(session, day_of(now - 29 * DAY), "*Last 30 days:* {}"))

    return reply


def reply_lines(session: Session, asked: Asked, lines: Sequence[str]) -> None:
    pieces = content.split("\n".join(lines), MESSAGE_CHARACTERS)
    if len(pieces) > MOST_MESSAGES:
        left_out = sum(piece.count("\n") for piece in pieces[MOST_MESSAGES:])
        pieces = [*pieces[: MOST_MESSAGES - 1], f"{pieces[MOST_MESSAGES - 1]}… and about {left_out:,} more."]
    for number, piece in enumerate(pieces):
        asked.reply(session, content.card(piece, heading=content.shorten(piece, 150)), number)


def _spending(session: Session, since: str, heading: str) -> list[str]:
    rows = spent_since(session, since)
    lines = [heading.format(dollars(sum(spent.amount for *_, spent in rows)))]
    for loop_id, model, spent in sorted(rows, key=lambda row: -row[2].amount):
        who = f"L{loop_id}" if loop_id else "mentions, goals and the terminal"
        lines.append(f"• {who}, {escape(model)}: {dollars(spent.amount)} in {counted(spent.calls, 'call')}")
    return lines


def _by_loop(session: Session, since: str) -> Counter[int | None]:
    totals = Counter[int | None]()
    for loop_id, _, spent in spent_since(session, since):
        totals[loop_id] += spent.amount
    return totals


def _last_endings(session: Session) -> dict[int | None, str | None]:
    living = col(Run.loop_id).in_(select(Loop.id).where(LIVING))
    latest = select(func.max(Run.id)).where(living, col(Run.ending).is_not(None)).group_by(col(Run.loop_id))
    return dict(session.exec(select(Run.loop_id, Run.ending).where(col(Run.id).in_(latest))).all())


def _loop_lines(session: Session, loops: Sequence[Loop]) -> list[str]:
    today, endings = _by_loop(session, day_of(time.time())), _last_endings(session)
    return [_loop_line(loop, today[loop.id], loop.memory.get("last") or endings.get(loop.id)) for loop in loops]


def _loop_line(loop: Loop, spent_today: int, last: str | None) -> str:
    schedule = Schedule.model_validate(loop.schedule)
    place = "" if loop.kind == "watch" else f" in {where(loop.channel)}"
    coming = loop.next_tick if loop.state == "active" else None
    facts = [
        f"*L{loop.id}* {KINDS[loop.kind].describe(loop)}{place}, {escape(describe(schedule))}",
        loop.state + (f" ({escape(loop.note)})" if loop.note else ""),
        f"owner {content.person(loop.owner)}",
        f"next {local(coming, schedule.zone)} ({escape(schedule.zone)})" if coming else "",
        f"last run: {last or 'none yet'}",
        f"{dollars(spent_today)} today",
    ]
    return " · ".join(filter(None, facts))


def _run_line(run: Run) -> str:
    place = where(run.channel) if run.channel else "a terminal"
    return f"*R{run.id}* {run.kind} in {place}: {escape(run.spec['title'])} · {run.ending or run.state}"


VERBS = (
    Verb("list", list_all, "/loopbot list", "loops, and runs under way", shape=r"\d*"),
    Verb("status", status, "/loopbot status R12", "one run or loop", shape=f"(?:{ID})?\\??"),
    Verb("spend", spend, "/loopbot spend", "today and the last 30 days, by loop and model"),
)
