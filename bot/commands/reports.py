"""The buttons under a report."""

from sqlmodel import Session

from bot import values
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.errors import UsageError
from bot.feedback.states import State
from bot.loops.parts import Parts
from bot.loops.proactive import dispatch, fingerprint, report_card_key, report_place
from bot.slack import content
from bot.slack.content import Content
from bot.slack.outbox import show
from bot.store.database import Work
from bot.store.tables import Report


async def approve(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    number, _, seen = command.text.partition(" ")
    return await _decide(parts, asked, number, seen)


async def decline(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    return await _decide(parts, asked, command.text, None)


async def _decide(parts: Parts, asked: Asked, number: str, seen: str | None) -> Work[None]:
    report_id = values.count(number, "That", 10**9 - 1)
    found = await parts.db.transact(lambda session: session.get(Report, report_id))
    if not found or not await parts.gatekeeper.can_read(asked.user, found.channel):
        raise UsageError("There is no such report in a channel that you can read.")

    def decide(session: Session) -> None:
        report = session.get_one(Report, report_id, with_for_update=True)
        if seen is not None and seen != fingerprint(report):
            raise UsageError("The report was edited or deleted after that question. Read it as it now stands.")
        if report.state != State.ASKING:
            raise UsageError("That has been decided already.")
        report.state, report.approved_by = (State.DISMISSED, None) if seen is None else (State.WAITING, asked.user)
        text = f"{content.person(asked.user)} {'told me to leave this' if seen is None else 'approved a fix'}."
        show(session, report_card_key(report), report_place(report), Content(text=text))
        dispatch(session, parts)

    return decide


VERBS = (
    Verb("fix", approve, "", shape=r"\d+ [0-9a-f]{12}"),
    Verb("leave", decline, "", shape="(?!)"),
)
