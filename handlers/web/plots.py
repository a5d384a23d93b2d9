"""The numbers behind the plots. templates/plots.html draws them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, select

from bot.runs.spec import Goal
from bot.runs.trail import Mark
from bot.store.tables import Entry, Spend


@dataclass(frozen=True)
class Column:
    label: str
    cost: int | None  # None before the first round
    value: float | None = None
    good: bool = False
    result: str = ""


@dataclass(frozen=True)
class Plot:
    measure: str
    columns: list[Column]
    target: float | None
    low: float
    high: float

    def height(self, value: float) -> float:
        """From 0 to 1. Halved first, since a check may print the largest float there is."""
        span = self.high / 2 - self.low / 2
        return (value / 2 - self.low / 2) / span if span else 0.5


def cost_by_round(session: Session, run_id: int) -> list[int]:
    """A round's first entry is written no later than its first call is reserved."""
    began = select(Entry.created).where(Entry.run_id == run_id, Entry.kind == "round_began")
    starts = session.exec(began.order_by(col(Entry.number))).all()
    costs = [0] * len(starts)
    for created, amount in session.exec(select(Spend.created, Spend.amount).where(Spend.run_id == run_id)):
        if costs:
            costs[max(bisect_right(starts, created) - 1, 0)] += amount
    return costs


def plot_rounds(marks: Sequence[Mark], costs: Sequence[int], goal: Goal | None) -> Plot:
    target = None if not goal else goal.at_most if goal.at_least is None else goal.at_least
    measure, values = _measure(marks, numeric=target is not None)
    unchecked = {f"Round {number}": cost for number, cost in enumerate(costs, 1)}
    columns = [
        Column(mark.label, unchecked.pop(mark.label, None), value, _accepted(mark), mark.result)
        for mark, value in zip(marks, values, strict=True)
    ]
    columns += [Column(label, cost) for label, cost in unchecked.items()]
    known = [value for value in (*values, target) if value is not None] + ([0, 1] if target is None else [])
    return Plot(measure, columns, target, min(known), max(known))


def _measure(marks: Sequence[Mark], *, numeric: bool) -> tuple[str, list[float | None]]:
    if numeric:
        return "The check's number", [mark.finding.check.metric if mark.finding.check else None for mark in marks]
    return "Check", [float(_accepted(mark)) for mark in marks]


def _accepted(mark: Mark) -> bool:
    return mark.finding.passed and (not mark.review or mark.review.verdict == "met")
