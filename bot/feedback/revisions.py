"""A report's message was edited or deleted."""

import uuid
from collections.abc import Sequence

from sqlmodel import Session, col, delete, select, update

from bot.errors import Unavailable
from bot.feedback.additions import SHOWING_ITS_TEXT, joined_to, steer_fix, triage_again
from bot.feedback.cards import amend
from bot.feedback.fixes import live_runs, start_fixes, withdraw
from bot.parts import Parts
from bot.runs.queue import UNSETTLED
from bot.slack.messages import Deletion, Edit, Message
from bot.store.brake import mind_the_brake
from bot.store.database import Work
from bot.store.inbox import receive
from bot.store.tables import Attachment, Entry, Inbox, Report, Run, Steer
from bot.threads.branches import runs_on
from bot.triage.reports import duplicates_of, reports_at, to_admission, to_matching, to_triage, whole_of
from bot.triage.states import PUBLISHED, State


def revise_report(session: Session, change: Edit | Deletion) -> None:
    subject = change.message if isinstance(change, Edit) else change
    reports = reports_at(session, subject.channel, subject.ts)
    if not reports or not reports[0].text:
        return
    if reports[0].joined_to:
        _detach(session, reports[0])
    if isinstance(change, Deletion):
        _delete(session, reports)
    else:
        _edit(session, reports, change.message)


async def after_withdrawal(parts: Parts, item: Inbox) -> Work[None]:
    def conclude(session: Session) -> None:
        report = session.get_one(Report, item.payload["report"])
        runs = session.exec(select(Run).where(Run.report_id == report.id)).all()
        unsettled = session.exec(select(Run).where(Run.report_id == report.id, UNSETTLED))
        if any(run.ending or run.stopped_by for run in unsettled):
            mind_the_brake(session)
            raise Unavailable("Its fix is still ending.", retry_after=0.5)
        if report.state == State.UNFIXED:
            report.state = item.payload["state"]
        if not report.text and not live_runs(session, report):
            _forget_runs(session, [*runs, *_jobs_after(session, runs)])
        start_fixes(session, parts)

    return conclude


def _edit(session: Session, reports: Sequence[Report], message: Message) -> None:
    """An approval covers the text as it stood, so an edit after one changes nothing."""
    for report in reports:
        if not report.approved_by:
            report.text = message.text
    if triage_again(session, reports):
        _forget_files(session, reports[0])
        if message.files:
            reports[0].state = State.READING
            receive(session, "files", uuid.uuid4().hex, message.model_dump())
        else:
            to_triage(session, reports[0])
        return
    unapproved = [report for report in reports if not report.approved_by]
    for report in unapproved:
        steer_fix(session, report, message.text, [])
    to_admission(session, [report for report in unapproved if report.state in SHOWING_ITS_TEXT])


def _detach(session: Session, later: Report) -> None:
    """Take a message's words back out of the report that it went on with."""
    for report in whole_of(session, later):
        report.notes = {ts: text for ts, text in report.notes.items() if ts != later.ts}
        if report.state in SHOWING_ITS_TEXT:
            to_admission(session, [report])
    later.state, later.joined_to, later.kind = State.NOTED, None, None


def _delete(session: Session, reports: Sequence[Report]) -> None:
    later = joined_to(session, reports[0])
    _forget_files(session, reports[0], *(reports[0].notes.keys() - {message.ts for message in later}))
    for report in reports:
        published = report.state in PUBLISHED and not report.duplicate_of
        if not published:
            amend(session, report, "This report was deleted.")
            to_matching(session, duplicates_of(session, report))  # the next of its group takes its place
            report.title, report.kind, report.duplicate_of = "", "other", None
        report.text, report.notes, report.question, report.draft, report.answer = "", {}, "", "", ""
        withdraw(session, report, report.state if published else State.DELETED, "the deletion of its report")
    for message in later if reports[0].state == State.DELETED else ():
        message.joined_to, message.kind = None, None
        to_triage(session, message)


def _forget_files(session: Session, report: Report, *replies: str) -> None:
    stamps = col(Attachment.ts).in_([report.ts, *replies])
    session.exec(delete(Attachment).where(col(Attachment.channel) == report.channel, stamps))


def _jobs_after(session: Session, fixes: Sequence[Run]) -> list[Run]:
    """The work on their pull requests, which was told the report's words too."""
    later = (run for fix in fixes for run in runs_on(session, fix.repo, fix.spec["branch"]))
    return [run for run in later if run.spec["skill"] and run.ending]


def _forget_runs(session: Session, runs: Sequence[Run]) -> None:
    """Their cost, title and patch remain."""
    ids = [run.id for run in runs]
    session.exec(delete(Entry).where(col(Entry.run_id).in_(ids)))
    session.exec(update(Steer).where(col(Steer.run_id).in_(ids)).values(text="", files=[], message={}))
    for run in runs:
        run.spec = run.spec | {"task": run.spec["title"], "background": []}
