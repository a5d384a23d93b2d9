"""Pages of runs and reports, newest first. A page starts below an id, so the last is as quick as the first."""

from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from bot.model.spending import Spent, spent_by_run
from bot.runs.queue import LIVE
from bot.store.tables import Report, Run
from bot.text import headline
from bot.triage.states import NEEDS_A_PERSON

PAGE = 50
RUN_FILTERS: dict[str, Any] = {
    "all": True,
    "live": LIVE,
    "done": col(Run.ending) == "done",
    "stopped short": col(Run.ending).not_in(("done", "answered")),
}
REPORT_FILTERS: dict[str, Any] = {
    "all": True,
    "bugs": col(Report.kind) == "bug",
    "waiting for a person": col(Report.state).in_(NEEDS_A_PERSON),
}


@dataclass(frozen=True)
class Row:
    """All that came from a conversation is in `words`, which a private one's row is shown without."""

    id: int
    created: float
    kind: str
    status: str
    channels: tuple[str, ...]  # whose text it may hold; none if it began in a terminal
    spent: Spent
    words: dict[str, str] = field(default_factory=dict)
    rounds: int = 0
    run: int | None = None  # a report's latest

    def within(self, public: dict[str, str]) -> "Row":
        """`public` has the names of the channels that every member can read."""
        if not public.keys() >= set(self.channels):
            return replace(self, words={})
        return replace(self, words=self.words | {"place": public[self.channels[0]] if self.channels else "terminal"})


def run_row(session: Session, run: Run) -> Row:
    channels = tuple(filter(None, [(run.spec.get("origin") or {}).get("channel"), run.channel]))
    words = {"title": run.spec["title"], "why": run.reason or run.activity, "repo": run.repo or ""}
    spent = spent_by_run(session, run.id)
    return Row(run.id, run.created, run.kind, run.ending or run.state, channels, spent, words, run.rounds)


def list_runs(session: Session, show: str, before: int) -> list[Row]:
    """One more than a page, if there are more."""
    query = select(Run).options(defer(col(Run.patch)), defer(col(Run.outcome)))  # type: ignore[arg-type]
    query = query.where(col(Run.id) < before, RUN_FILTERS[show]).order_by(col(Run.id).desc())
    return [run_row(session, run) for run in session.exec(query.limit(PAGE + 1)).all()]


def list_reports(session: Session, show: str, before: int) -> list[Row]:
    query = select(Report).where(col(Report.id) < before, REPORT_FILTERS[show]).order_by(col(Report.id).desc())
    reports = session.exec(query.limit(PAGE + 1)).all()
    runs: dict[int | None, list[int]] = {report.id: [] for report in reports}
    for report_id, run_id in session.exec(select(Run.report_id, Run.id).where(col(Run.report_id).in_(runs))):
        runs[report_id].append(run_id)
    return [_report_row(session, report, runs[report.id]) for report in reports]


def _report_row(session: Session, report: Report, runs: list[int]) -> Row:
    costs = [spent_by_run(session, run_id) for run_id in runs]
    spent = Spent(sum(cost.calls for cost in costs), sum(cost.amount for cost in costs))
    text = headline(" ".join(report.text[:1000].split()), 200)
    words = {
        "title": report.title or text or "Deleted",
        "why": text if report.title else "",
        "kind": ", ".join(filter(None, [report.kind, report.severity if report.kind == "bug" else None])),
    }
    return Row(
        report.id, report.created, "", report.state, (report.channel,), spent, words, run=max(runs, default=None)
    )
