"""Reserving the worst case of a call before it is made, and settling it afterwards.

These statements run twice in every step of an agent, so they skip the ORM.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, bindparam, delete, insert, select, update
from sqlmodel import Session, col

from bot.model.accounts import Account, Limit
from bot.model.prices import Quote
from bot.money import dollars
from bot.store.brake import why_halted
from bot.store.database import insert_once
from bot.store.inbox import notify
from bot.store.tables import Budget, Run, Spend
from bot.values import day_of

WARN_AT = 0.8
CALL_SECONDS = 900  # no call lasts longer, so an older reservation belongs to a process that died

_NAMED = col(Budget.key).in_(bindparam("keys", expanding=True))
_TOTALS = select(col(Budget.key), col(Budget.spent), col(Budget.held), col(Budget.calls)).where(_NAMED)
_MOVE = (
    update(Budget)
    .where(_NAMED)
    .values(
        spent=Budget.spent + bindparam("pay"),
        held=Budget.held + bindparam("hold"),
        calls=Budget.calls + bindparam("count"),
    )
)
_OPEN = insert(Spend).returning(col(Spend.id))
_CLOSE = update(Spend).where(col(Spend.id) == bindparam("spend"), col(Spend.state) == "held")


@dataclass(frozen=True)
class Wish:
    model: str
    purpose: str
    quote: Quote
    max_tokens: int
    min_tokens: int  # with less room than this, the answer would be of no use


@dataclass(frozen=True)
class Hold:
    spend_id: int
    limits: Sequence[Limit]
    amount: int
    max_tokens: int
    lowered_by: Limit | None


@dataclass(frozen=True)
class Refusal:
    limit: Limit
    why: Literal["calls", "money", "busy"]  # busy: calls in flight hold the missing money, and may give it back


@dataclass(frozen=True)
class Halt:
    """The emergency brake is on."""

    reason: str
    can_wait: bool  # a run in a terminal cannot


def reserve(session: Session, account: Account, limits: Sequence[Limit], wish: Wish) -> Hold | Refusal | Halt:
    if reason := why_halted(session):
        return Halt(reason, can_wait=not account.run_id or bool(session.get_one(Run, account.run_id).channel))
    totals = _totals(session, [limit.key for limit in limits])

    def room(limit: Limit, *, with_holds: bool) -> int:
        used = totals[limit.key].spent + totals[limit.key].held * with_holds
        return wish.quote.affordable(limit.cap - limit.kept - used, wish.max_tokens)

    # A run's own cap comes first: waiting for a new day would not help it.
    for limit in sorted(limits, key=lambda limit: limit.setting is not None):
        if limit.calls is not None and totals[limit.key].calls >= limit.calls:
            return Refusal(limit, "calls")
        if room(limit, with_holds=False) < wish.min_tokens:
            announce_cap(session, limit)
            return Refusal(limit, "money")
    tightest = min(limits, key=lambda limit: room(limit, with_holds=False))
    max_tokens = room(tightest, with_holds=False)
    for limit in limits:
        if room(limit, with_holds=True) < max_tokens:
            return Refusal(limit, "busy")

    amount, keys, now = wish.quote.total(max_tokens), list(totals), time.time()
    spend = {"created": now, "day": day_of(now), "run_id": account.run_id, "loop_id": account.loop_id}
    spend |= {"model": wish.model, "purpose": wish.purpose, "amount": amount, "state": "held"}
    _move(session, keys, hold=amount, count=1)
    spend_id = session.connection().execute(_OPEN, {**spend, "budgets": keys}).scalar_one()
    return Hold(spend_id, limits, amount, max_tokens, tightest if max_tokens < wish.max_tokens else None)


def settle(session: Session, hold: Hold, cost: int | None) -> None:
    """Replace the reservation with the cost. None means that the call died and nobody knows: all of it stays spent."""
    paid = hold.amount if cost is None else cost
    closing = {"spend": hold.spend_id, "amount": paid, "state": "lost" if cost is None else "settled"}
    if not session.connection().execute(_CLOSE, closing).rowcount:
        return
    totals = _totals(session, [limit.key for limit in hold.limits])
    _move(session, list(totals), pay=paid, hold=-hold.amount)
    for limit in hold.limits:
        before = totals[limit.key].spent
        if limit.setting and before < limit.cap * WARN_AT <= before + paid:
            text = f"80% of {limit.name} is spent: {dollars(before + paid)} of {dollars(limit.cap)}."
            notify(session, f"{limit.key}/warning", text, person=limit.owner)


def release(session: Session, hold: Hold) -> None:
    """The provider turned the call away, so it cost nothing and does not count."""
    if session.exec(delete(Spend).where(col(Spend.id) == hold.spend_id, col(Spend.state) == "held")).rowcount:
        _move(session, [limit.key for limit in hold.limits], hold=-hold.amount, count=-1)


def forfeit(session: Session, which: ColumnElement[bool]) -> None:
    """Count as spent the reservations of calls whose process died."""
    lost = update(Spend).where(which, col(Spend.state) == "held").values(state="lost")
    for keys, amount in session.exec(lost.returning(col(Spend.budgets), col(Spend.amount))).all():
        _move(session, keys, pay=amount, hold=-amount)


def announce_cap(session: Session, limit: Limit) -> None:
    if limit.setting:
        notify(session, f"{limit.key}/cap", spent_message(limit), person=limit.owner)


def spent_message(limit: Limit) -> str:
    if not limit.setting:
        return f"Too little is left of {limit.name} of {dollars(limit.cap)} for another model call."
    return (
        f"Too little is left of {limit.name} of {dollars(limit.cap)}"
        + (", apart from the share kept for triage" if limit.kept else "")
        + f". Work waits for midnight UTC, or for the operator to raise caps.{limit.setting} in loopbot.toml."
    )


def _move(session: Session, keys: list[str], *, pay: int = 0, hold: int = 0, count: int = 0) -> None:
    session.connection().execute(_MOVE, {"keys": keys, "pay": pay, "hold": hold, "count": count})


def _totals(session: Session, keys: list[str]) -> dict[str, Row[*tuple[Any, ...]]]:
    totals = {row.key: row for row in session.connection().execute(_TOTALS, {"keys": keys})}
    if len(totals) == len(keys):
        return totals
    for key in keys:
        insert_once(session, Budget(key=key))
    return _totals(session, keys)
