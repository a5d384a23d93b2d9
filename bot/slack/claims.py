"""Who may send which row of the outbox.

A claim raises the row's `attempts` and moves its `not_before` a few seconds ahead, where its holder keeps it. Only the
holder of the newest claim can write to the row, and a dead holder's row simply falls due again.
"""

import time
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, exists, func, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import Select, SelectOfScalar

from bot.store import brake
from bot.store.tables import Outbox

LEASE = 6.0
EDIT_GAP = 1.0  # changes within it become one edit
IN_ORDER = ("message", "file")


class Lane(NamedTuple):
    """Rows that may have to wait for each other. Reactions and whispers never wait for posts."""

    channel: str
    in_order: bool


class ClaimLost(Exception):
    """Another worker has taken the row over."""


def next_due(session: Session) -> dict[Lane, float]:
    """When each lane next has something to send."""
    lanes: dict[Lane, float] = {}
    for channel, kind, when in session.exec(_soonest()):
        lane = Lane(channel, kind in IN_ORDER)
        lanes[lane] = min(when, lanes.get(lane, when))
    return lanes


def claim(session: Session, lane: Lane) -> Outbox | None:
    now = time.time()
    row = session.exec(_first_due(lane.in_order), params={"channel": lane.channel, "now": now}).first()
    if row:
        row.attempts += 1
        row.not_before = now + LEASE
    return row


def hold(session: Session, claimed: Outbox) -> Outbox:
    """The claimed row as it now stands, with its lease renewed."""
    row = session.get(Outbox, claimed.id)
    if row is None or row.attempts != claimed.attempts:
        raise ClaimLost
    row.not_before = time.time() + LEASE
    return row


def put_off_alike(session: Session, row: Outbox) -> None:
    """Make the rows that would fail in the same way wait as long as this one."""
    alike = update(Outbox).where(
        col(Outbox.state) == "new",
        col(Outbox.channel) == row.channel,
        col(Outbox.kind) == row.kind,
        col(Outbox.ts).is_not(None) if row.ts else col(Outbox.ts).is_(None),
        col(Outbox.not_before) <= time.time(),
    )
    session.connection().execute(alike.values(not_before=row.not_before))


def hurry_edits(session: Session) -> None:
    """Stop waiting for further changes."""
    gathering = update(Outbox).where(
        col(Outbox.state) == "new",
        col(Outbox.ts).is_not(None),
        col(Outbox.error).is_(None),
        col(Outbox.not_before) <= time.time() + EDIT_GAP,
    )
    session.connection().execute(gathering.values(not_before=0))


def _may_go(row: type[Outbox]) -> ColumnElement[bool]:
    """The brake holds back all but its own announcement and the answers to commands."""
    return or_(~brake.PULLED, col(row.key).startswith("reply:"), col(row.key).startswith(f"{brake.KEY}:"))


@cache  # building these two takes longer than running them
def _soonest() -> Select[str, str, float]:
    unsent = Outbox.state == "new", _has_its_turn(), _may_go(Outbox)
    soonest = select(Outbox.channel, Outbox.kind, func.min(Outbox.not_before)).where(*unsent)
    return soonest.group_by(col(Outbox.channel), col(Outbox.kind))


@cache
def _first_due(in_order: bool) -> SelectOfScalar[Outbox]:
    ordered = col(Outbox.kind).in_(IN_ORDER)
    ready = ordered & _has_its_turn() if in_order else ~ordered
    due = Outbox.state == "new", Outbox.channel == bindparam("channel"), Outbox.not_before <= bindparam("now")
    return select(Outbox).where(*due, ready, _may_go(Outbox)).order_by(col(Outbox.id)).limit(1)


def _has_its_turn() -> ColumnElement[bool]:
    """A post waits for the unsent posts before it in its thread; an edit waits for nothing."""
    earlier = aliased(Outbox)
    ahead = exists().where(
        col(earlier.state) == "new",
        col(earlier.id) < Outbox.id,
        col(earlier.channel) == Outbox.channel,
        col(earlier.thread_ts).is_not_distinct_from(Outbox.thread_ts),
        col(earlier.kind).in_(IN_ORDER),
        col(earlier.ts).is_(None),
        _may_go(earlier),
    )
    return or_(col(Outbox.kind).not_in(IN_ORDER), col(Outbox.ts).is_not(None), ~ahead)
