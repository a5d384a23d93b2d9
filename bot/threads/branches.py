"""The bot's branches: their names, the runs behind them, and their pull requests."""

import re
from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_
from sqlmodel import Session, col, func, select

from bot.runs.queue import UNSETTLED
from bot.runs.spec import Outcome
from bot.store.tables import Pull, Run
from bot.text import fingerprint


def on_branch(repo: str | None, branch: str | None) -> ColumnElement[bool]:
    return and_(col(Run.repo) == repo, col(Run.spec)["branch"].as_string() == branch)


def runs_on(session: Session, repo: str | None, branch: str | None) -> Sequence[Run]:
    """The first is the one that the pull request is about."""
    return session.exec(select(Run).where(on_branch(repo, branch)).order_by(col(Run.id))).all()


def head_of(run: Run) -> str | None:
    finding = Outcome.model_validate(run.outcome).finding
    return finding.head if finding else None


def last_finished(session: Session, which: ColumnElement[bool]) -> int | None:
    """The newest of these runs, or 0 without any. None while one is at work or its ending is not dealt with."""
    if session.exec(select(Run.id).where(which, UNSETTLED)).first():
        return None
    return session.exec(select(func.max(Run.id)).where(which)).one() or 0


def own_pull(session: Session, repo: str, number: int) -> Pull | None:
    return session.exec(select(Pull).where(Pull.repo == repo, Pull.number == number)).first()


def pull_of(session: Session, repo: str | None, branch: str | None) -> Pull | None:
    return session.exec(select(Pull).where(Pull.repo == repo, Pull.branch == branch)).first()


def branch_for(title: str, seed: str) -> str:
    words = re.findall("[a-z0-9]+", title.lower())[:6]
    return f"loopbot/{'-'.join([*words, ''])[:48].lstrip('-')}{fingerprint(seed, 8)}"
