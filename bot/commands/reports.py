"""What a member can do with a report: approve it, take it, or correct its triage."""

from collections.abc import Callable
from functools import partial

from sqlmodel import Session, col, select

from bot import values
from bot.commands.asked import BUTTON_ONLY, Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import CHANNEL, channel_named
from bot.errors import UsageError
from bot.feedback.additions import SHOWING_ITS_TEXT
from bot.feedback.cards import amend, approval, corrections, link_to
from bot.feedback.fixes import start_fixes, withdraw
from bot.feedback.follow_ups import TAKEABLE, take
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import Block, Content, escape
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Loop, Report
from bot.text import headline
from bot.threads.buttons import button
from bot.triage.reports import checksum, report_at, to_admission, to_matching, whole_of, wording
from bot.triage.states import NOT_STARTED, PUBLISHED, State

LISTED = 20
SET_ASIDE = (State.NOTED, State.UNREAD, State.DISMISSED, State.TAKEN)
CHANGED = "The report was edited, added to or deleted after that question. Read it as it now stands."
DECIDED = "That has been decided already."

Decision = Callable[[Session, Report], None]


async def approve(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    number, _, seen = command.text.partition(" ")

    def decide(session: Session, report: Report) -> None:
        _require(seen == checksum(wording(report)), CHANGED)
        _require(report.state in SHOWING_ITS_TEXT)
        _require_watch(session, report)
        report.state, report.approved_by, report.kind = State.WAITING, asked.user, "bug"
        report.question, report.urgent, report.duplicate_of = "", False, None
        amend(session, report, f"{content.person(asked.user)} approved a fix.")
        start_fixes(session, parts)

    return await _about(parts, asked, number, decide)


async def decline(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    def decide(session: Session, report: Report) -> None:
        _require(report.state == State.ASKING)
        report.state = State.DISMISSED
        amend(session, report, f"{content.person(asked.user)} told me to leave this.")

    return await _about(parts, asked, command.text, decide)


async def tell(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """A member approves a reply where outsiders can read it."""
    number, _, seen = command.text.partition(" ")

    def decide(session: Session, report: Report) -> None:
        _require(bool(report.draft) and seen == checksum(report.draft), "That reply is posted, or out of date.")
        words = content.card(report.draft)
        post(session, f"told:{report.id}:{seen}", Place(report.channel, report.ts), words)
        report.draft = ""
        asked.reply(session, "Posted.")

    return await _about(parts, asked, number, decide)


async def mine(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    name = (await parts.directory.person(asked.user)).name

    def decide(session: Session, report: Report) -> None:
        _require(report.state in TAKEABLE, "I am not working on that report.")
        take(session, [report], asked.user, name)
        asked.reply(session, "It is yours. I stand aside.")

    return await _about(parts, asked, command.text, decide)


async def not_a_bug(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    name = (await parts.directory.person(asked.user)).name

    def decide(session: Session, report: Report) -> None:
        _require(report.state not in PUBLISHED, "Its fix is pushed already. Close the pull request instead.")
        if report.state in (*NOT_STARTED, State.DUPLICATE):
            amend(session, report, f"{content.person(asked.user)} says that this is not a bug.")
        report.kind, report.urgent, report.duplicate_of = "other", False, None
        withdraw(session, report, State.DISMISSED, f"{name}, who says that it is not a bug")
        asked.reply(session, "Noted: it is not a bug, and I will not try to fix it.")

    return await _about(parts, asked, command.text, decide)


async def a_bug(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """It goes the way of any bug, so an outsider's text still waits for a click that covers it."""

    def decide(session: Session, report: Report) -> None:
        _require(report.state in SET_ASIDE, "I treat that as a bug already, or am still reading it.")
        _require_watch(session, report)
        report.kind, report.question, report.taken_by, report.approved_by = "bug", "", None, None
        report.severity, report.attempts = "normal", 0
        to_matching(session, [report])
        asked.reply(session, "Noted: I now treat it as a bug.")

    return await _about(parts, asked, command.text, decide)


async def apart(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    def decide(session: Session, report: Report) -> None:
        _require(report.state == State.DUPLICATE)
        report.duplicate_of = None
        amend(session, report, f"{content.person(asked.user)} says that this is a bug of its own.")
        to_admission(session, [report])

    return await _about(parts, asked, command.text, decide)


async def list_reports(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    channel = await channel_named(parts, asked, command.text)

    def reply(session: Session) -> None:
        latest = select(Report).where(Report.channel == channel.id, Report.text != "", Report.state != State.JOINED)
        reports = session.exec(latest.order_by(col(Report.ts).desc()).limit(LISTED)).all()
        text = f"{'The latest' if reports else 'I have triaged no'} messages in {content.channel(channel.id)}."
        blocks = content.section(text) + [block for report in reports for block in _entry(parts, report)]
        asked.reply(session, Content(text=text, blocks=blocks))

    return reply


def _entry(parts: Parts, report: Report) -> list[Block]:
    line = f"{link_to(parts, report, headline(report.text) or 'A message')}\n{report.kind or 'not triaged'}"
    line += f" · {report.state}" + (f" · {escape(report.title)}" if report.title else "")
    choices = corrections(report.id) if report.state in TAKEABLE else []
    if report.state in SET_ASIDE:
        choices = [button("Try to fix it" if report.kind == "bug" else "It's a bug", f"bug {report.id}")]
    elif report.state == State.DUPLICATE:
        choices = [button("Not the same", f"apart {report.id}")]
    elif report.state == State.ASKING:
        choices = [button("Review it", f"review {report.id}"), *choices]
    return content.section(line) + content.buttons(*choices)


async def review(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """The question about a report, for one member, in case it was never posted."""

    def decide(session: Session, report: Report) -> None:
        _require(report.state == State.ASKING)
        asked.reply(session, approval(parts, report, "It waits for a member."))

    return await _about(parts, asked, command.text, decide)


async def _about(parts: Parts, asked: Asked, number: str, decide: Decision) -> Work[None]:
    """With no number, the report in whose thread the command was typed."""
    report_id = values.count(number, "That", 10**9 - 1) if number else None
    found = await parts.db.transact(partial(_find, report_id=report_id, place=asked.place))
    if not found and not number:
        raise UsageError("Say that in the thread of a message that I triaged, or use `/loopbot reports`.")
    if not found or not await parts.gatekeeper.can_read(asked.user, found.channel):
        raise UsageError("There is no such report in a channel that you can read.")

    def work(session: Session) -> None:
        report = session.get_one(Report, found.id)
        _require(bool(report.text), CHANGED)
        decide(session, report)

    return work


def _find(session: Session, report_id: int | None, place: Place) -> Report | None:
    found = session.get(Report, report_id) if report_id else report_at(session, place.channel, place.thread_ts or "")
    return whole_of(session, found)[0] if found and found.joined_to else found


def _require_watch(session: Session, report: Report) -> None:
    stopped = session.get_one(Loop, report.loop_id).state == "stopped"
    _require(not stopped, "I no longer watch that channel, so I start no fix. `/loopbot watch` it, and ask again.")


def _require(holds: bool, otherwise: str = DECIDED) -> None:
    if not holds:
        raise UsageError(otherwise)


VERBS = (
    Verb("reports", list_reports, "/loopbot reports #feedback", "see and correct my triage", shape=f"{CHANNEL}|"),
    Verb("fix", approve, shape=r"\d+ [0-9a-f]{12}"),
    Verb("leave", decline, shape=BUTTON_ONLY),
    Verb("tell", tell, shape=BUTTON_ONLY),
    Verb("review", review, shape=BUTTON_ONLY),
    Verb("apart", apart, shape=BUTTON_ONLY),
    Verb("mine", mine, needs="stop"),
    Verb("notbug", not_a_bug),
    Verb("bug", a_bug),
)
