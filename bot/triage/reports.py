"""Finding reports, reading them, and sending them to their next stage, inside the caller's transaction."""

import time
import uuid
from collections.abc import Sequence

from sqlmodel import Session, col, select

from bot.model.request import Block
from bot.store.database import ring
from bot.store.flags import note_down, recall
from bot.store.inbox import receive
from bot.store.tables import Attachment, Report
from bot.text import fingerprint
from bot.triage.states import State
from bot.values import DAY

DESK = "desk"
MATCHER = "matcher"
JOINING_SECONDS = 120


def report_at(session: Session, channel: str, ts: str) -> Report | None:
    """The first report of a message."""
    return next(iter(reports_at(session, channel, ts)), None)


def reports_at(session: Session, channel: str, ts: str) -> Sequence[Report]:
    query = select(Report).where(Report.channel == channel, Report.ts == ts).order_by(col(Report.part))
    return session.exec(query).all()


def reports_by_id(session: Session, ids: Sequence[int]) -> Sequence[Report]:
    return session.exec(select(Report).where(col(Report.id).in_(ids)).order_by(col(Report.id))).all()


def whole_of(session: Session, report: Report) -> Sequence[Report]:
    """The reports of its message, or of the message that it goes on with."""
    while report.joined_to:
        report = session.get_one(Report, report.joined_to)
    return reports_at(session, report.channel, report.ts)


def first_of(session: Session, report: Report) -> Report:
    """The report that stands for its group."""
    return session.get_one(Report, report.duplicate_of) if report.duplicate_of else report


def duplicates_of(session: Session, report: Report) -> Sequence[Report]:
    return session.exec(select(Report).where(Report.duplicate_of == report.id).order_by(col(Report.id))).all()


def is_fresh(report: Report) -> bool:
    """An older message is counted and fixed, but nobody waits for a sign of life or an answer any more."""
    return bool(report.reopened) or float(report.ts) > time.time() - 2 * DAY


def wording(report: Report) -> str:
    """All that a fix would be told, and so all that a member's click covers."""
    return "\n\n".join([report.text, *(text for _, text in sorted(report.notes.items()))]).strip()


def checksum(text: str) -> str:
    """What a button carries of the text that its click covers."""
    return fingerprint(text, 12)


def files_of(session: Session, report: Report) -> list[Block]:
    if "[file: " not in wording(report):
        return []
    query = select(Attachment).where(
        Attachment.channel == report.channel, col(Attachment.ts).in_([report.ts, *report.notes])
    )
    return [block for found in session.exec(query.order_by(col(Attachment.ts))) for block in found.blocks]


def to_triage(session: Session, report: Report) -> None:
    report.state, report.listed, report.attempts, report.not_before = State.NEW, None, 0, 0
    ring(session, DESK)


def to_matching(session: Session, reports: Sequence[Report]) -> None:
    """Each gets a turn, so of two reports that arrive together the later always sees the earlier."""
    if not reports:
        return
    last = (recall(session, MATCHER) or {}).get("listed", 0)
    note_down(session, MATCHER, {"listed": last + len(reports)})
    for turn, report in enumerate(reports, last + 1):
        report.state, report.listed, report.duplicate_of, report.not_before = State.NEW, turn, None, 0
    ring(session, MATCHER)


def to_admission(session: Session, reports: Sequence[Report]) -> None:
    for report in reports:
        report.state = State.TRIAGED
    announce(session, "triaged", reports)


def announce(session: Session, kind: str, reports: Sequence[Report]) -> None:
    """One inbox item for each watch's share of them, so that a backlog costs one item a batch."""
    for loop_id in {report.loop_id for report in reports}:
        ids = [report.id for report in reports if report.loop_id == loop_id]
        receive(session, kind, uuid.uuid4().hex, {"loop": loop_id, "reports": ids})
