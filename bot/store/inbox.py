"""Putting things in the inbox."""

from sqlmodel import Session

from bot.errors import Unavailable
from bot.store.database import insert_once, ring
from bot.store.tables import Inbox, Json

INBOX = "inbox"


def receive(session: Session, kind: str, key: str, payload: Json, *, lane: str | None = None) -> bool:
    """Record that something happened. The same kind and key a second time is ignored, and gives False."""
    key = f"{kind}:{key}"
    fresh = insert_once(session, Inbox(key=key, kind=kind, lane=lane or key, payload=payload))
    if fresh:
        ring(session, INBOX)
    return fresh


def notify(session: Session, key: str, text: str, *, person: str | None = None) -> None:
    """Tell a person something once per key; with no person, the operator."""
    receive(session, "notice", key, {"text": text, "person": person})


def tell_operator(session: Session, outage: Unavailable) -> None:
    """If it takes the operator to end it."""
    if outage.needs_operator:
        notify(session, outage.key, str(outage))
