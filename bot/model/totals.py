"""Spend by day, from the budgets' running totals, so that a look costs the same however many calls there were."""

from collections.abc import Sequence

from sqlmodel import Session, col, func, select

from bot.model.spending import Spent
from bot.store.tables import Budget

_AMOUNT = col(Budget.spent) + col(Budget.held)
_DATE = len("2000-01-01")


def spent_on(session: Session, days: Sequence[str]) -> list[Spent]:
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
