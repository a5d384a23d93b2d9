"""What the cap on a repository's open pull requests leaves room for."""

from sqlmodel import Session, col, func, select

from bot.config import Config
from bot.runs.queue import UNSETTLED
from bot.store.tables import Pull, Report, Run
from bot.triage.states import State


def open_pulls(session: Session, repo: str | None) -> int:
    return session.exec(select(func.count()).where(Pull.state == "open", Pull.repo == repo)).one()


def room_for_pulls(session: Session, config: Config, repo: str | None) -> int:
    """A report's fix that is under way has its room already."""
    fixes = session.exec(select(func.count()).where(Report.state == State.FIXING, Report.repo == repo)).one()
    return max(config.caps.open_pull_requests - open_pulls(session, repo) - fixes, 0)


def room_for_work(session: Session, config: Config, repo: str | None) -> int:
    """How many more fixes or child runs may start."""
    busy = select(func.count()).where(col(Run.parent_id).is_not(None), Run.repo == repo, UNSETTLED)
    return max(room_for_pulls(session, config, repo) - session.exec(busy).one(), 0)


def open_pulls_of(session: Session, loop_id: int) -> int:
    ours = select(Run.id).where(Run.loop_id == loop_id)
    return session.exec(select(func.count()).where(Pull.state == "open", col(Pull.run_id).in_(ours))).one()
