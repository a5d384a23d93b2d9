"""Starting, finding, steering and stopping runs. Each function works inside the caller's transaction."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlmodel import Session, col, or_, select, update

from bot.model import ledger
from bot.runs.entries import ENTRY, Entry
from bot.runs.spec import RunSpec
from bot.store import tables
from bot.store.database import ring
from bot.store.inbox_worker import UNFINISHED
from bot.store.tables import Inbox, Json, Run, Spend, Steer
from bot.workspace.dependencies import Upgrade

RUNS = "runs"  # rung when a run may be ready for a worker
CARDS = "cards"  # rung when a status card should not wait for its next refresh
LEASE_SECONDS = 30
LIVE = col(Run.state).in_(("queued", "running", "waiting"))
NO_CHILD = col(Run.parent_id).is_(None)
_UNTOLD = select(col(Inbox.payload)["run"].as_integer()).where(UNFINISHED, Inbox.kind == "ending")
UNSETTLED = LIVE | col(Run.id).in_(_UNTOLD)  # at work, or its ending has yet to be dealt with


def bell_of(run_id: int) -> str:
    return f"run/{run_id}"


def start_run(session: Session, spec: RunSpec, **columns: Any) -> Run:
    run = Run(kind=spec.kind, repo=spec.repo, spec=spec.model_dump(mode="json"), activity="Queued", **columns)
    session.add(run)
    session.flush()
    ring(session, RUNS)
    ring(session, CARDS)
    return run


def stop_run(session: Session, run_id: int, by: str) -> bool:
    """With its children. False if it has already ended or been stopped."""
    stop = update(Run).where(col(Run.id) == run_id, LIVE, col(Run.stopped_by).is_(None))
    ring(session, bell_of(run_id))
    ring(session, RUNS)
    stopped = session.exec(stop.values(stopped_by=by, not_before=0)).rowcount > 0
    stop_children(session, run_id, by)
    return stopped


def stop_children(session: Session, run_id: int, by: str) -> None:
    for child in _live_children(session, run_id):
        stop_run(session, child, by)


def steer_run(session: Session, run_id: int, text: str, files: list[Json], message: Json) -> None:
    session.add(Steer(run_id=run_id, text=text, files=files, message=message))
    ring(session, bell_of(run_id))
    for child in _live_children(session, run_id):
        steer_run(session, child, text, files, message)


def upgrade_on_branch(session: Session, spec: RunSpec) -> Upgrade | None:
    """Later work on an upgrade's pull request needs the new version too."""
    if not (spec.branch and (spec.start or spec.sequel)):
        return None
    first = select(Run.spec).where(
        col(Run.parent_id).is_not(None), Run.repo == spec.repo, col(Run.spec)["branch"].as_string() == spec.branch
    )
    return RunSpec.model_validate(found).upgrade if (found := session.exec(first).first()) else None


def _live_children(session: Session, run_id: int) -> Sequence[int]:
    return session.exec(select(Run.id).where(Run.parent_id == run_id, LIVE)).all()


def unattended(session: Session, most: int | None = None) -> Sequence[tuple[int, int, int, str | None]]:
    """Id, lease, priority and stopper of the runs that nobody works on, though somebody should."""
    now = time.time()
    ledger.forfeit(session, col(Spend.created) < now - ledger.CALL_SECONDS - LEASE_SECONDS)
    idle = (LIVE, col(Run.lease_until) < now, col(Run.not_before) <= now)
    # Only the command that started a run in a terminal knows its repository, so nobody else can go on with it.
    orphaned = (col(Run.channel).is_(None), col(Run.stopped_by).is_(None), col(Run.created) < now - LEASE_SECONDS)
    session.exec(update(Run).where(*idle, *orphaned).values(stopped_by="the end of its terminal command"))
    ours = or_(col(Run.channel).is_not(None), col(Run.stopped_by).is_not(None))
    query = select(Run.id, Run.lease, Run.priority, Run.stopped_by).where(*idle, ours)
    return session.exec(query.order_by(col(Run.stopped_by).is_(None), col(Run.priority), col(Run.id)).limit(most)).all()


def wake_runs(session: Session, *, loops: Collection[int] | None = None) -> None:
    """Let waiting runs try again now, since what they wait for may have been mended."""
    waiting = update(Run).where(col(Run.state) == "waiting").values(not_before=0)
    session.exec(waiting if loops is None else waiting.where(col(Run.loop_id).in_(loops)))
    ring(session, RUNS)


def void_leases(session: Session) -> None:
    """For a worker that knows that it is the only one: its predecessor's leases need not run out first."""
    session.exec(update(Run).where(LIVE, col(Run.channel).is_not(None)).values(lease_until=0))
    ledger.forfeit(session, col(Spend.run_id).is_(None))


def read_journal(session: Session, run_id: int, kinds: Collection[str] = ()) -> list[Entry]:
    query = select(tables.Entry.data).where(tables.Entry.run_id == run_id).order_by(col(tables.Entry.number))
    rows = session.exec(query.where(col(tables.Entry.kind).in_(kinds)) if kinds else query)
    return [ENTRY.validate_json(data) for data in rows]
