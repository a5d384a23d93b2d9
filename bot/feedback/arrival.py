"""A report's first steps: its files are fetched, and what triage made of it is acknowledged."""

from collections.abc import Sequence
from functools import partial

from sqlmodel import Session

from bot.feedback.additions import join
from bot.feedback.cards import amend
from bot.feedback.echoes import use_allowance
from bot.parts import Parts
from bot.slack.messages import Message
from bot.slack.outbox import react
from bot.store.database import Work
from bot.store.inbox import notify
from bot.store.tables import Attachment, Inbox, Loop, Report
from bot.threads.background import read_background
from bot.triage.reports import is_fresh, report_at, reports_by_id, to_triage
from bot.triage.states import State

REACTIONS = {"bug": "eyes", "feature": "bulb"}


def batch_of(session: Session, item: Inbox) -> tuple[Loop, Sequence[Report]]:
    return session.get_one(Loop, item.payload["loop"]), reports_by_id(session, item.payload["reports"])


async def fetch_files(parts: Parts, item: Inbox) -> Work[None]:
    message = Message.model_validate(item.payload)
    background = await read_background(parts, [], message.files)

    def keep(session: Session) -> None:
        report = report_at(session, message.channel, message.ts)
        if report and report.state == State.READING and report.text == message.text:
            session.merge(Attachment(channel=message.channel, ts=message.ts, blocks=background.blocks))
            to_triage(session, report)

    return keep


async def after_labels(parts: Parts, item: Inbox) -> Work[None]:
    """The sign of life does not wait for the search for duplicates."""
    watch, reports = await parts.db.transact(partial(batch_of, item=item))
    shared = (await parts.directory.channel(watch.channel)).shared
    senders = {report.reporter for report in reports if report.state == State.JOINED}
    trusted = {sender: await parts.gatekeeper.allowed(sender, "command") for sender in senders}

    def acknowledge(session: Session) -> None:
        for report in sorted(reports_by_id(session, item.payload["reports"]), key=lambda report: report.ts):
            if report.state == State.JOINED:
                if report.reporter in trusted:  # else it was joined just now, and another item follows
                    join(session, report, trusted[report.reporter])
            elif report.state == State.UNREAD:
                text = f"The model would not triage {parts.slack.permalink(report.channel, report.ts)}. Please read it."
                notify(session, f"unread/{report.id}", text, person=watch.owner)
            elif report.state == State.NOTED and report.kind == "other":
                amend(session, report, "I no longer read this as a bug.")
            elif is_fresh(report) and not (shared or report.urgent or report.part):
                _react(session, report)

    return acknowledge


def _react(session: Session, report: Report) -> None:
    # Some bots repost a message when it gets a reaction.
    if report.kind in REACTIONS and (not report.from_bot or use_allowance(session, report, "reactions")):
        react(session, f"react:{report.id}:{report.kind}", report.channel, report.ts, REACTIONS[report.kind])
