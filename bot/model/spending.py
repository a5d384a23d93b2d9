"""What has been spent. A call in flight, or one that died, counts at its worst case."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, func, select

from bot.store.tables import Budget, Run, Spend

_AMOUNT = col(Budget.spent) + col(Budget.held)
_DATE = len("2000-01-01")


@dataclass(frozen=True)
class Spent:
    calls: int = 0
    amount: int = 0


def spent_by_run(session: Session, run_id: int, *, in_flight: bool = True) -> Spent:
    """With its children."""
    family = select(Run.id).where((col(Run.id) == run_id) | (col(Run.parent_id) == run_id))
    query = select(func.count(), func.coalesce(func.sum(Spend.amount), 0)).where(col(Spend.run_id).in_(family))
    calls, amount = session.exec(query if in_flight else query.where(Spend.state != "held")).one()
    return Spent(calls, int(amount))


def spent_since(session: Session, day: str) -> list[tuple[int | None, str, Spent]]:
    """By loop and model, from that day on."""
    query = select(Spend.loop_id, Spend.model, func.count(), func.sum(Spend.amount)).where(Spend.day >= day)
    rows = session.exec(query.group_by(col(Spend.loop_id), col(Spend.model)))
    return [(loop_id, model, Spent(calls, int(amount))) for loop_id, model, calls, amount in rows]


def spent_on(session: Session, days: Sequence[str]) -> list[Spent]:
    """From the budgets' running totals, so that a look costs the same however many calls there were."""
    keys = [f"{day}/all" for day in days]
    rows = session.exec(select(Budget.key, Budget.calls, _AMOUNT).where(col(Budget.key).in_(keys)))
    found = {key: Spent(calls, amount) for key, calls, amount in rows}
    return [found.get(key, Spent()) for key in keys]


def costliest_loops(session: Session, first_day: str, most: int) -> list[tuple[int, Spent]]:
    # Digits sort before "run/", which starts the only other keys.
    days = select(func.substr(Budget.key, _DATE + 1).label("payer"), Budget.calls, _AMOUNT.label("amount")).where(
        col(Budget.key) >= first_day, col(Budget.key) < "run", col(Budget.key).contains("/loop/")
    )
    row = days.subquery().c
    totals = select(row.payer, func.sum(row.calls), func.sum(row.amount)).group_by(row.payer)
    rows = session.exec(totals.order_by(func.sum(row.amount).desc()).limit(most))
    return [(int(payer.rpartition("/")[2]), Spent(int(calls), int(amount))) for payer, calls, amount in rows]
