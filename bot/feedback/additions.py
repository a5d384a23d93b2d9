"""What later messages add to a report."""

from collections.abc import Mapping, Sequence

from sqlmodel import Session, col, select

from bot.feedback.fixes import live_runs, withdraw
from bot.model.request import Block
from bot.runs.queue import steer_run
from bot.slack.messages import Message
from bot.store.tables import Report
from bot.triage.reports import files_of, to_admission, to_triage, whole_of
from bot.triage.states import NOT_STARTED, State

UNSETTLED = (*NOT_STARTED, State.NOTED, State.UNREAD, State.DUPLICATE)
SHOWING_ITS_TEXT = (State.ASKING, State.ESCALATED, State.UNCLEAR)


def add_notes(
    session: Session, reports: Sequence[Report], notes: Mapping[str, str], files: list[Block], *, trusted: bool
) -> None:
    """A member's click covered the text as it stood, so after one nothing from an outsider is added."""
    for report in reports:
        if not report.text or not (trusted or (report.state in UNSETTLED and not report.approved_by)):
            continue
        report.notes = report.notes | dict(notes)
        report.outside_words = report.outside_words or not trusted
        steer_fix(session, report, "\n\n".join(notes.values()), files)
        if report.state in SHOWING_ITS_TEXT or (report.state == State.WAITING and not trusted):
            to_admission(session, [report])


def steer_fix(session: Session, report: Report, text: str, files: list[Block]) -> None:
    # With no author, what comes too late for the run is not taken for a new request.
    unsigned = Message(channel=report.channel, ts=report.ts, thread_ts=report.ts, text=text)
    for run_id in live_runs(session, report) if report.state == State.FIXING else ():
        steer_run(session, run_id, text, files, unsigned.model_dump())


def triage_again(session: Session, reports: Sequence[Report]) -> bool:
    """The reports of one message. False if a fix or a person has already acted on any of them."""
    if any(report.state not in UNSETTLED or report.approved_by for report in reports):
        return False
    first, *others = reports
    for other in others:  # triage will say anew which further bugs there are
        other.state, other.kind, other.listed, other.duplicate_of = State.NOTED, "other", None, None
    if first.state != State.READING:
        to_triage(session, first)
    return True


def join(session: Session, later: Report, trusted: bool) -> None:
    """Triage found that `later` goes on with its sender's message before it."""
    reports = whole_of(session, later)
    first, kind = reports[0], later.kind
    if not first.text:  # deleted meanwhile
        later.joined_to, later.kind = None, None
        to_triage(session, later)
    elif later.urgent and not first.urgent:
        _raise_alarm(session, later, reports)
    elif later.ts not in first.notes:
        later.joined_to, later.kind = first.id, "other"  # so that it is not counted twice
        add_notes(session, reports, {later.ts: later.text} | later.notes, files_of(session, later), trusted=trusted)
        if (kind, first.kind) != ("other", "other"):
            triage_again(session, reports)


def joined_to(session: Session, report: Report) -> Sequence[Report]:
    return session.exec(select(Report).where(Report.joined_to == report.id).order_by(col(Report.ts))).all()


def _raise_alarm(session: Session, later: Report, earlier: Sequence[Report]) -> None:
    """What looked ordinary turns out to be urgent, so it must not go on in public."""
    later.joined_to = None
    to_admission(session, [later])
    for report in earlier:
        if not report.approved_by and report.state in (*NOT_STARTED, State.FIXING):
            withdraw(session, report, State.DISMISSED, "a later message of its reporter")
