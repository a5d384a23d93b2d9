"""Small facts that must outlast a restart, by key."""

from sqlmodel import Session

from bot.store.tables import Flag, Json


def recall(session: Session, key: str) -> Json | None:
    return flag.value if (flag := session.get(Flag, key)) else None


def note_down(session: Session, key: str, value: Json) -> None:
    session.merge(Flag(key=key, value=value))
