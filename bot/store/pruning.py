"""What is forgotten, and when. docs/operations.md states the same schedule."""

from sqlmodel import Session, col, delete, select

from bot.store.tables import Budget, Entry, Inbox, Outbox, Run, Steer, Tick
from bot.values import DAY, day_of

KEPT_DAYS = 30
RUNS_AT_A_TIME = 50


def key_horizon(now: float) -> float:
    """Whatever happened before then may have lost the key that keeps it from being handled twice."""
    return now - (KEPT_DAYS - 1) * DAY


def prune(session: Session, now: float) -> bool:
    """Transcripts, patches and message keys go; a run's ending, receipt and cost stay. True if more is left to do."""
    cutoff = now - KEPT_DAYS * DAY
    old = select(Run).where(Run.state == "ended", col(Run.ended) < cutoff, Run.entries > 0).limit(RUNS_AT_A_TIME)
    runs = session.exec(old).all()
    for run in runs:
        run.entries, run.patch, run.spec = 0, None, run.spec | {"background": []}
    for table in (Entry, Steer):
        session.exec(delete(table).where(col(table.run_id).in_([run.id for run in runs])))
    session.exec(delete(Budget).where(col(Budget.key).in_([f"run/{run.id}" for run in runs])))
    if len(runs) == RUNS_AT_A_TIME:
        return True
    # A day's budgets have keys that start with its date, and digits sort before "run/".
    session.exec(delete(Budget).where(col(Budget.key) < day_of(cutoff)))
    session.exec(delete(Inbox).where(col(Inbox.state).in_(("done", "failed")), col(Inbox.created) < cutoff))
    session.exec(delete(Outbox).where(col(Outbox.state) != "new", col(Outbox.created) < cutoff))
    session.exec(delete(Tick).where(col(Tick.created) < cutoff))
    return False
