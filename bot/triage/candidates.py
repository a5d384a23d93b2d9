"""Which of a search's hits a new report could be linked to."""

from collections.abc import Mapping, Sequence

from sqlmodel import Session, col, select

from bot.store.tables import Loop, Report
from bot.triage.reports import wording
from bot.triage.states import STARTED, State

SHOWN = 5
# A repeat of a bug whose fix was merged is news.
NO_HOME = (State.MERGED, State.DELETED, State.JOINED, State.UNREAD)


def searched_text(report: Report) -> str:
    return report.title if report.split else wording(report)


def choose_candidates(
    session: Session, reports: Sequence[Report], hits: Mapping[int, Sequence[int]]
) -> dict[int, list[Report]]:
    """For each report that has any, the best hit of each group."""
    if not (rows := _rows(session, {id for found in hits.values() for id in found})):
        return {}
    rows |= _rows(session, {row.duplicate_of for row in rows.values() if row.duplicate_of} - rows.keys())
    loop_ids = {row.loop_id for row in (*rows.values(), *reports)}
    watches = {watch.id: watch for watch in session.exec(select(Loop).where(col(Loop.id).in_(loop_ids)))}
    chosen = {}
    for report in reports:
        groups: dict[int, Report] = {}
        for hit in (rows[id] for id in hits[report.id]):
            first = rows[hit.duplicate_of or hit.id]
            if _came_before(hit, report) and _could_stand_for(first, report, watches):
                groups.setdefault(first.id, hit)
        if groups:
            chosen[report.id] = list(groups.values())[:SHOWN]
    return chosen


def _rows(session: Session, ids: set[int]) -> dict[int, Report]:
    return {row.id: row for row in session.exec(select(Report).where(col(Report.id).in_(ids)))} if ids else {}


def _came_before(hit: Report, report: Report) -> bool:
    return bool(hit.text and hit.listed and report.listed and hit.listed < report.listed)


def _could_stand_for(first: Report, report: Report, watches: Mapping[int, Loop]) -> bool:
    if first.kind != report.kind or first.state in NO_HOME or (first.channel, first.ts) == (report.channel, report.ts):
        return False
    theirs, ours = watches[first.loop_id], watches[report.loop_id]
    if len({theirs.spec["repo"] or first.repo, ours.spec["repo"] or report.repo} - {None}) > 1:
        return False
    if report.kind == "feature" or ours.spec["fix"] == "off" or first.state in STARTED or first.urgent:
        return True
    # A report that could be fixed is not parked behind one that is too vague, or that nothing will ever start.
    return not (
        first.question or first.state == State.NOTED or theirs.state == "stopped" or theirs.spec["fix"] == "off"
    )
