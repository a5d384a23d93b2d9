"""What is forgotten, and when. docs/operations.md states the same schedule."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, exists, or_, select, update

from bot.store.database import Database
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
_PATCH_UNNEEDED = col(Run.patch).is_not(None) & ~_IN_REVIEW & ~_AWAITED


def key_horizon(now: float) -> float:
    """Whatever happened before then may have lost the key that keeps it from being handled twice."""
    return now - (KEPT_DAYS - 1) * DAY


async def prune(db: Database, now: float) -> None:
    """Transcripts, patches and message keys go; a run's ending, receipt and cost stay."""
    cutoff = now - KEPT_DAYS * DAY
    for due, forget in ((_UNPRUNED, _forget_transcripts), (_PATCH_UNNEEDED, _forget_patches)):
        # Finding them reads every run, which must hold up no writer.
        for ids in await db.read(partial(_old_runs, due=due, cutoff=cutoff)):
            await db.transact(partial(forget, ids=ids))
    await db.transact(partial(_forget_keys, cutoff=cutoff))


def _old_runs(session: Session, due: ColumnElement[bool], cutoff: float) -> list[Sequence[int]]:
    ids = session.exec(select(Run.id).where(Run.state == "ended", col(Run.ended) < cutoff, due)).all()
    return [ids[start : start + RUNS_AT_A_TIME] for start in range(0, len(ids), RUNS_AT_A_TIME)]


def _forget_transcripts(session: Session, ids: Sequence[int]) -> None:
    for run in session.exec(select(Run).where(col(Run.id).in_(ids))).all():
        run.entries, run.spec = 0, run.spec | {"background": []}
    for table in (Entry, Steer):
        session.exec(delete(table).where(col(table.run_id).in_(ids)))
    session.exec(delete(Budget).where(col(Budget.key).in_([f"run/{id}" for id in ids])))


def _forget_patches(session: Session, ids: Sequence[int]) -> None:
    session.exec(update(Run).where(col(Run.id).in_(ids)).values(patch=None))


def _forget_keys(session: Session, cutoff: float) -> None:
    # A day's budgets have keys that start with its date, and digits sort before "run/".
    session.exec(delete(Budget).where(col(Budget.key) < day_of(cutoff)))
    session.exec(delete(Inbox).where(~UNFINISHED, col(Inbox.created) < cutoff))
    session.exec(delete(Outbox).where(col(Outbox.state) != "new", col(Outbox.created) < cutoff))
    session.exec(delete(Tick).where(col(Tick.created) < cutoff))
