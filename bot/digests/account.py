"""The bot's own account of its work in some channels, counted from the database."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, and_, col, func, or_, select

from bot.digests.excerpts import Source
from bot.digests.reading import Window
from bot.digests.summary import MERGE, NOTES
from bot.skills.names import REBASE
from bot.store.tables import Loop, Pull, Report, Run, Spend, Tick
from bot.values import DAY

WEEK = 7 * DAY
SHORT_ENDINGS = ("stalled", "capped", "blocked", "failed")
MOST_LISTED = 3


@dataclass(frozen=True)
class Totals:
    reports: Counter[str | None]  # by kind; None before triage
    proven: int
    short: Counter[str | None]  # runs that stopped short, by ending
    spent: int


@dataclass(frozen=True)
class Group:
    title: str
    count: int
    first: Source


@dataclass(frozen=True)
class Merged:
    title: str
    url: str | None
    reported: str  # the title of its report, if it had one; unlike the run's title, that names no code


@dataclass(frozen=True)
class Tally:
    totals: Totals
    week: Totals
    week_before: Totals
    in_review: int
    missed_ticks: int
    spent_on_fixes: int  # by every attempt that ended in the window, proven or not
    spent_on_digests: int
    bugs: Sequence[Group]
    requests: Sequence[Group]
    merged: Sequence[Merged]

    @property
    def eventful(self) -> bool:
        """The cost of the last digest, or a missed tick, is no reason for another."""
        totals = self.totals
        spent = totals.spent - self.spent_on_digests
        return bool(totals.reports or totals.proven or totals.short or self.merged or spent)


class Books:
    """The loops that live in those channels, and the runs that belong to those loops or speak there."""

    def __init__(self, session: Session, channels: Sequence[str], digest_id: int) -> None:
        self._session, self._channels = session, channels
        self._loops = select(Loop.id).where(or_(col(Loop.channel).in_(channels), Loop.id == digest_id))
        self._runs = or_(col(Run.channel).in_(channels), col(Run.loop_id).in_(self._loops))
        self._spends = or_(col(Spend.loop_id).in_(self._loops), self._paid_by())

    def tally(self, window: Window) -> Tally:
        end, pulls = window.until, col(Pull.run_id).in_(select(Run.id).where(self._runs))
        return Tally(
            totals=self._totals(window),
            week=self._totals(Window(end - WEEK, end)),
            week_before=self._totals(Window(end - 2 * WEEK, end - WEEK)),
            in_review=self._number(func.count(col(Pull.id)), pulls, col(Pull.state).in_(("pushed", "open"))),
            missed_ticks=self._number(
                func.sum(Tick.missed), col(Tick.loop_id).in_(self._loops), _within(Tick.due, window)
            ),
            spent_on_fixes=self._spent(self._paid_by(Run.kind == "fix", _within(Run.ended, window))),
            spent_on_digests=self._spent(
                self._spends, col(Spend.purpose).in_((NOTES, MERGE)), _within(Spend.created, window)
            ),
            bugs=self._most_reported("bug", window),
            requests=self._most_reported("feature", window),
            merged=self._merged(window),
        )

    def _totals(self, window: Window) -> Totals:
        filed = col(Report.channel).in_(self._channels), _within(Report.created, window)
        ended = self._runs, _within(Run.ended, window)
        fix = Run.kind == "fix", col(Run.spec)["skill"].as_string().is_distinct_from(REBASE)
        return Totals(
            reports=self._count_by(col(Report.kind), *filed),
            proven=self._number(func.count(col(Run.id)), *ended, *fix, Run.ending == "done"),
            short=self._count_by(col(Run.ending), *ended, col(Run.ending).in_(SHORT_ENDINGS)),
            spent=self._spent(self._spends, _within(Spend.created, window)),
        )

    def _most_reported(self, kind: str, window: Window) -> list[Group]:
        """Groups that grew in the window. Their reports in other channels are neither counted nor named."""
        size = func.count()
        query = (
            select(func.min(Report.id), size)
            .where(col(Report.channel).in_(self._channels), Report.kind == kind, Report.created <= window.until)
            .where(Report.text != "")  # else its message was deleted
            .where(col(Report.urgent).is_(False))  # those are spoken of only in private
            .group_by(func.coalesce(Report.duplicate_of, Report.id))
            .having(func.max(Report.created) > window.since)
            .order_by(size.desc(), func.min(Report.id))
        )
        groups = []
        for first_id, count in self._session.exec(query.limit(MOST_LISTED)).all():
            first = self._session.get_one(Report, first_id)
            groups.append(Group(first.title or first.text, count, Source(first.ts, first.channel, first.ts)))
        return groups

    def _merged(self, window: Window) -> list[Merged]:
        query = (
            select(col(Run.spec)["title"].as_string(), Pull.url, func.coalesce(Report.title, ""))
            .select_from(Run)
            .join(Pull, col(Pull.run_id) == Run.id)
            .outerjoin(Report, col(Report.id) == Run.report_id)
            .where(self._runs, Pull.state == "merged", _within(Pull.settled, window))
        )
        return [Merged(*row) for row in self._session.exec(query.order_by(col(Pull.settled)))]

    def _paid_by(self, *conditions: Any) -> ColumnElement[bool]:
        return col(Spend.run_id).in_(select(Run.id).where(self._runs, *conditions))

    def _spent(self, *conditions: Any) -> int:
        return self._number(func.sum(Spend.amount), *conditions)

    def _number(self, aggregate: ColumnElement[int], *conditions: Any) -> int:
        return int(self._session.exec(select(aggregate).where(*conditions)).one() or 0)

    def _count_by(self, column: Any, *conditions: Any) -> Counter[str | None]:
        query = select(column, func.count()).where(*conditions).group_by(column)
        return Counter(dict(self._session.exec(query).all()))


def _within(moment: float | None, window: Window) -> ColumnElement[bool]:
    return and_(col(moment) > window.since, col(moment) <= window.until)
