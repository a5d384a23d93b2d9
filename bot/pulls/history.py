"""The runs behind one of the bot's branches."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, false
from sqlmodel import Session, col, select

from bot.runs.spec import Outcome
from bot.slack.outbox import Place
from bot.store.tables import Inbox, Pull, Run


def on_branch(repo: str | None, branch: str | None) -> ColumnElement[bool]:
    return and_(col(Run.repo) == repo, col(Run.spec)["branch"].as_string() == branch)


def in_thread(place: Place) -> ColumnElement[bool]:
    here = (col(Run.channel) == place.channel) & (col(Run.thread_ts) == place.thread_ts)
    return here if place.thread_ts else false()


def runs_on(session: Session, repo: str | None, branch: str | None) -> Sequence[Run]:
    """The first is the one that the pull request is about."""
    return session.exec(select(Run).where(on_branch(repo, branch)).order_by(col(Run.id))).all()


def head_of(run: Run) -> str | None:
    finding = Outcome.model_validate(run.outcome).finding
    return finding.head if finding else None


def last_finished(session: Session, which: ColumnElement[bool]) -> int | None:
    """The newest of these runs, or 0 without any. None while one is at work or its ending is not dealt with."""
    runs = session.exec(select(Run.id, Run.state).where(which)).all()
    endings = [f"ending:{run_id}" for run_id, _ in runs]
    unpublished = session.exec(select(Inbox.id).where(col(Inbox.key).in_(endings), Inbox.state == "new")).first()
    if unpublished or any(state != "ended" for _, state in runs):
        return None
    return max((run_id for run_id, _ in runs), default=0)


def own_pull(session: Session, repo: str, number: int) -> Pull | None:
    return session.exec(select(Pull).where(Pull.repo == repo, Pull.number == number)).first()


def pull_of(session: Session, repo: str | None, branch: str | None) -> Pull | None:
    return session.exec(select(Pull).where(Pull.repo == repo, Pull.branch == branch)).first()
