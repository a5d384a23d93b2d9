"""The emergency brake. While its row exists, nothing is spent, no loop ticks, and only commands are answered."""

from sqlalchemy import exists, select
from sqlmodel import Session, col, delete

from bot.errors import Unavailable
from bot.store.database import insert_once
from bot.store.tables import Flag

KEY = "brake"  # of its row, and the start of the outbox keys that announce it
BRAKED_SECONDS = 600  # how long halted work waits; releasing the brake wakes it at once
PULLED = exists().where(col(Flag.key) == KEY)

_PULLER = select(col(Flag.value)).where(col(Flag.key) == KEY)


def pull_brake(session: Session, by: str) -> bool:
    """False if it was on already."""
    return insert_once(session, Flag(key=KEY, value={"by": by}))


def release_brake(session: Session) -> bool:
    """False if it was not on."""
    return session.exec(delete(Flag).where(col(Flag.key) == KEY)).rowcount > 0


def why_halted(session: Session) -> str | None:
    if not (flag := session.connection().execute(_PULLER).scalar()):
        return None
    return (
        f"The emergency brake is on, pulled by {flag['by']}: nothing is spent or posted "
        "until an admin types `/loopbot resume all` in Slack."
    )


def mind_the_brake(session: Session) -> None:
    """Work of the inbox waits while it is on."""
    if reason := why_halted(session):
        raise Unavailable(reason, retry_after=BRAKED_SECONDS)
