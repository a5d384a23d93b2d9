"""Writes triage's answer into the reports, and sends each on its way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmodel import Session

from bot.store.tables import Report
from bot.text import headline
from bot.triage.batches import BATCH_ATTEMPTS
from bot.triage.labels import ADDRESS, Label, Problem, Surroundings
from bot.triage.reports import announce, duplicates_of, reports_at, reports_by_id, to_admission, to_matching, wording
from bot.triage.states import State

MOST_ATTEMPTS = 3
MOST_BUGS = 5  # in one message
LONGEST_QUESTION = 300
OF_THE_MESSAGE = {"loop_id", "channel", "ts", "reporter", "from_bot", "text", "notes", "outside_words", "taken_by"}


@dataclass(frozen=True)
class Sent:
    """A report as triage was shown it."""

    id: int
    text: str
    surroundings: Surroundings
    after: int | None  # its sender's report just before it


def file_labels(session: Session, sent: Sequence[Sent], labels: Mapping[int, Label], hopeless: bool = False) -> None:
    current = {report.id: report for report in reports_by_id(session, [each.id for each in sent])}
    filed: list[Report] = []
    orphans: list[Report] = []
    for position, each in enumerate(sent):
        report = current[each.id]
        if report.state != State.NEW or report.listed:
            continue
        report.not_before = 0
        if wording(report) != each.text:  # changed meanwhile
            continue
        if label := labels.get(position):
            again = report.kind is not None
            filed += (rows := _label(session, report, label, each.after))
            if again:
                orphans += [other for row in rows for other in duplicates_of(session, row) if other.kind != row.kind]
            continue
        report.attempts = max(report.attempts + 1, BATCH_ATTEMPTS if hopeless else 0)
        if report.attempts >= MOST_ATTEMPTS:
            report.state = State.UNREAD
            filed.append(report)
    _send_on(session, filed)
    to_matching(session, orphans)


def _label(session: Session, report: Report, label: Label, after: int | None) -> list[Report]:
    if label.continues and after:
        report.state, report.joined_to = State.JOINED, after
        report.kind, report.urgent = label.kind, label.urgent
        _describe(report, label)
        return [report]
    again = report.kind is not None
    further = label.also[: MOST_BUGS - 1] if label.kind == "bug" and label.clear and not label.urgent else []
    problems: list[Label | Problem] = [label, *further]
    rows = list(reports_at(session, report.channel, report.ts)) if again else [report]
    rows += [Report(part=part, **report.model_dump(include=OF_THE_MESSAGE)) for part in range(len(rows), len(problems))]
    for row, problem in zip(rows, problems, strict=False):
        row.kind, row.language, row.split, row.attempts = label.kind, label.language, bool(further), 0
        row.question = headline(ADDRESS.sub("", label.question), LONGEST_QUESTION) if label.kind == "bug" else ""
        row.large, row.duplicate_of = label.large and row is report, None
        row.urgent = row.urgent or label.urgent  # no later edit makes it public again
        row.state = State.NOTED if label.kind == "other" and not row.urgent else State.TRIAGED
        _describe(row, problem)
        session.add(row)
    if further:
        session.flush()
    # Plain chatter is done with, unless something was said of it before.
    return [row for row in rows if again or row.state != State.NOTED]


def _describe(report: Report, problem: Label | Problem) -> None:
    report.title, report.severity, report.repo = headline(problem.title), problem.severity, problem.repo or None


def _send_on(session: Session, filed: Sequence[Report]) -> None:
    announce(session, "labelled", filed)
    triaged = [report for report in filed if report.state == State.TRIAGED]
    to_matching(session, [report for report in triaged if report.kind in ("bug", "feature")])
    # An urgent report is listed for later ones to find, and itself waits for nothing.
    to_admission(session, [report for report in triaged if report.urgent or report.kind == "question"])
