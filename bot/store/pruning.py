"""What is forgotten, and when. docs/operations.md states the same schedule."""

from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, exists, or_, select, update

from bot.store.inbox_worker import UNFINISHED
from bot.store.tables import Budget, Entry, Inbox, Outbox, Pull, Run, Steer, Tick
from bot.values import DAY, day_of

KEPT_DAYS = 30
RUNS_AT_A_TIME = 50

_UNPRUNED = or_(  # one that never began has no journal, but may hold a thread's text
    col(Run.entries) > 0, (col(Run.rounds) == 0) & col(Run.spec)["background", 0, "type"].as_string().is_not(None)
)
# A follow-up builds on the patch of an open pull request, and a parent has yet to publish or judge its children's.
_PARENT = aliased(Run)
_IN_REVIEW = exists().where(
    col(Pull.state) == "open", col(Pull.repo) == Run.repo, col(Pull.branch) == col(Run.spec)["branch"].as_string()
)
_AWAITED = exists().where(col(_PARENT.id) == Run.parent_id, col(_PARENT.state) != "ended")


def key_horizon(now: float) -> float:
    """Whatever happened before then may have lost the key that keeps it from being handled twice."""
    return now - (KEPT_DAYS - 1) * DAY


def prune(session: Session, now: float) -> bool:
    """Transcripts, patches and message keys go; a run's ending, receipt and cost stay. True if more is left to do."""
    cutoff = now - KEPT_DAYS * DAY
    old = select(Run).where(Run.state == "ended", col(Run.ended) < cutoff, _UNPRUNED).limit(RUNS_AT_A_TIME)
    runs = session.exec(old).all()
    for run in runs:
        run.entries, run.spec = 0, run.spec | {"background": []}
    for table in (Entry, Steer):
        session.exec(delete(table).where(col(table.run_id).in_([run.id for run in runs])))
    session.exec(delete(Budget).where(col(Budget.key).in_([f"run/{run.id}" for run in runs])))
    if len(runs) == RUNS_AT_A_TIME:
        return True
    patched = col(Run.patch).is_not(None), col(Run.ended) < cutoff
    session.exec(update(Run).where(*patched, ~_IN_REVIEW, ~_AWAITED).values(patch=None))
    # A day's budgets have keys that start with its date, and digits sort before "run/".
    session.exec(delete(Budget).where(col(Budget.key) < day_of(cutoff)))
    session.exec(delete(Inbox).where(~UNFINISHED, col(Inbox.created) < cutoff))
    session.exec(delete(Outbox).where(col(Outbox.state) != "new", col(Outbox.created) < cutoff))
    session.exec(delete(Tick).where(col(Tick.created) < cutoff))
    return False
