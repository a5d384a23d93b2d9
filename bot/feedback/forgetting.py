"""Chatter and files are kept no longer than transcripts."""

from sqlmodel import Session, col, delete, select, update

from bot.store.pruning import KEPT_DAYS
from bot.store.tables import Attachment, Report
from bot.triage.states import NOT_STARTED, State
from bot.values import DAY


def forget_old_messages(session: Session, now: float) -> None:
    """A report whose fix may still begin keeps its files."""
    cutoff = now - KEPT_DAYS * DAY
    chatter = (col(Report.state) == State.NOTED, col(Report.kind) == "other", col(Report.text) != "")
    session.exec(update(Report).where(*chatter, col(Report.created) < cutoff).values(text="", notes={}))
    open_reports = select(Report.channel, Report.ts, Report.notes).where(col(Report.state).in_(NOT_STARTED))
    needed = {(channel, ts) for channel, first, notes in session.exec(open_reports) for ts in (first, *notes)}
    old = select(Attachment.channel, Attachment.ts).where(Attachment.ts < f"{cutoff:017.6f}")
    for channel, ts in set(map(tuple, session.exec(old))) - needed:
        session.exec(delete(Attachment).where(col(Attachment.channel) == channel, col(Attachment.ts) == ts))
