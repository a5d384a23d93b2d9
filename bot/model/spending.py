"""What has been spent. A call in flight, or one that died, counts at its worst case."""

from dataclasses import dataclass

from sqlmodel import Session, col, func, select

from bot.store.tables import Run, Spend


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
