"""A person wrote in a report's thread: to take it, to answer, to add something, or to say that it is still broken."""

from collections.abc import Sequence
from functools import partial

from sqlmodel import Session

from bot.feedback.additions import add_notes, triage_again
from bot.feedback.cards import amend
from bot.feedback.fixes import withdraw
from bot.feedback.phrases import phrases_for
from bot.feedback.signals import means_still_broken, says_still_broken, takes_it
from bot.feedback.watches import clerk_for, watch_of
from bot.model.request import Block
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.messages import Message
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Attachment, Report
from bot.text import clip
from bot.threads.background import read_background
from bot.triage.reports import JOINING_SECONDS, first_of, to_matching, whole_of
from bot.triage.states import NOT_STARTED, State

LONGEST_ANSWER = 3000
TAKEABLE = (*NOT_STARTED, State.FIXING, State.UNFIXED)


async def after_reply(parts: Parts, message: Message, report: Report) -> Work[None] | None:
    assert message.user
    user = message.user
    reports, firsts = await parts.db.transact(partial(_with_firsts, report=report))
    report, own = reports[0], user == report.reporter
    if takes_it(message.text) and await parts.gatekeeper.allowed(user, "stop"):
        name = (await parts.directory.person(user)).name
        return lambda session: take(session, whole_of(session, report), user, name)
    trusted = await parts.gatekeeper.allowed(user, "command")
    if not (own or trusted) or not await parts.db.transact(partial(watch_of, channel=message.channel)):
        return None
    if await _is_still_broken(parts, message, firsts):
        return await _still_broken(parts, message, report, trusted)
    if report.kind == "question" and not own:
        return partial(_keep_answer, report_id=report.id, text=message.text)

    goes_on = own and report.kind != "bug" and float(message.ts) - float(report.ts) < JOINING_SECONDS
    for_its_fix = own and not message.mentions and any(each.state == State.FIXING for each in reports)
    if not (goes_on or for_its_fix or any(each.state in NOT_STARTED for each in reports)):
        return None
    files = (await read_background(parts, [], message.files)).blocks

    def add(session: Session) -> None:
        current = whole_of(session, report)
        answers = own and current[0].state == State.UNCLEAR
        _add(session, current, message, files, trusted)
        current[0].answered = current[0].answered or answers
        if answers or goes_on:
            triage_again(session, current)

    return add


def take(session: Session, reports: Sequence[Report], user: str, name: str) -> None:
    """The bot stands aside. A report that is still at triage is stopped when it comes out."""
    for report in reports:
        if report.state not in TAKEABLE:
            continue
        report.taken_by = user
        if report.state not in (State.READING, State.NEW):
            if report.state in NOT_STARTED:
                amend(session, report, f"{content.person(user)} has taken this, so I stand aside.")
            withdraw(session, report, State.TAKEN, f"{name}, who took the report")


def _with_firsts(session: Session, report: Report) -> tuple[Sequence[Report], list[Report]]:
    reports = whole_of(session, report)
    return reports, [first_of(session, each) for each in reports]


def _add(session: Session, reports: Sequence[Report], message: Message, files: list[Block], trusted: bool) -> None:
    add_notes(session, reports, {message.ts: message.text}, files, trusted=trusted)
    if files and any(message.ts in report.notes for report in reports):
        session.merge(Attachment(channel=message.channel, ts=message.ts, blocks=files))


def _keep_answer(session: Session, report_id: int, text: str) -> None:
    question = session.get_one(Report, report_id)
    question.answer = clip(f"{question.answer}\n{text}".strip(), LONGEST_ANSWER)


async def _is_still_broken(parts: Parts, message: Message, firsts: Sequence[Report]) -> bool:
    if merged := [first for first in firsts if first.state == State.MERGED]:
        clerk = await clerk_for(parts, merged[0])
        bug = "\n".join(first.title for first in merged)
        return await means_still_broken(clerk, bug, message.text)
    return any(first.state == State.PROPOSED or first.reopened for first in firsts) and says_still_broken(message.text)


async def _still_broken(parts: Parts, message: Message, report: Report, trusted: bool) -> Work[None]:
    phrases = await phrases_for(parts, report)
    files = (await read_background(parts, [], message.files)).blocks
    shared = (await parts.directory.channel(message.channel)).shared

    def reopen(session: Session) -> None:
        reports, firsts = _with_firsts(session, report)
        # Words never move to another channel, so a duplicate elsewhere is reopened by itself.
        homes = [f if f.channel == own.channel and f.text else own for own, f in zip(reports, firsts, strict=True)]
        reopened = [home for home, f in zip(homes, firsts, strict=True) if f.state == State.MERGED and home.text]
        for home in reopened:
            home.reopened += 1
            home.approved_by, home.taken_by, home.question, home.attempts = None, None, "", 0
        to_matching(session, reopened)  # someone may have reported it anew since the merge
        _add(session, reopened or homes, message, files, trusted)
        if not shared and (reopened or any(first.state == State.PROPOSED for first in firsts)):
            key = f"reopened:{message.channel}/{message.ts}" if reopened else f"not-merged:{report.id}"
            words = phrases.reopened if reopened else phrases.not_merged
            post(session, key, Place(message.channel, message.root), Content(text=escape(words)))

    return reopen
