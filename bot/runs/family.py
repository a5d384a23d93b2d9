"""A run that has handed its work to child runs: which of them may start, and when and how it is over."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, select

from bot.gates.done import Ending
from bot.runs.briefs import Order
from bot.runs.queue import UNSETTLED
from bot.store.tables import Run


class AwaitsChildren(Exception):
    """The run has nothing to do until its children are over."""


@dataclass(frozen=True)
class Family:
    parent: Run
    orders: list[Order]
    children: Sequence[Run]  # of the first orders, in their order
    busy: bool  # a child is at work, or its ending has not been dealt with

    @property
    def due(self) -> range:
        """The orders that may start: the first alone, and the rest once that pilot is done."""
        if self.parent.stopped_by or self.parent.ending:
            return range(0)
        if not self.children:
            return range(1)
        piloted = self.children[0].ending == "done" and (len(self.children) > 1 or not self.busy)
        return range(len(self.children), len(self.orders) if piloted else 0)

    @property
    def over(self) -> bool:
        return not (self.busy or self.due)

    @property
    def patch(self) -> bytes:
        return b"".join(child.patch or b"" for child in self.children)

    def ending(self) -> Ending:
        short = [child for child in self.children if child.ending != "done"]
        if not short:
            return Ending(name="done", reason="Each part passed its own gates.")
        if len(self.children) < len(self.orders):
            reason = f"The pilot R{short[0].id} did not end done, so the rest did not start."
        else:
            reason = f"{len(short)} of {len(self.orders)} did not end done."
        return Ending(name="capped" if all(child.ending == "capped" for child in short) else "blocked", reason=reason)


def family_of(session: Session, parent_id: int) -> Family:
    parent, own = session.get_one(Run, parent_id), col(Run.parent_id) == parent_id
    busy = session.exec(select(Run.id).where(own, UNSETTLED)).first() is not None
    children = session.exec(select(Run).where(own).order_by(col(Run.part))).all()
    return Family(parent, [Order.model_validate(order) for order in parent.orders or ()], children, busy)
