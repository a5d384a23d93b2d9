"""Saying things in Slack. Each call joins the caller's transaction, and does nothing if its key was used before."""

import base64
from dataclasses import dataclass

from sqlmodel import Session, select

from bot.slack.content import Content
from bot.store.database import insert_once, ring
from bot.store.tables import Json, Outbox

OUTBOX = "outbox"


@dataclass(frozen=True)
class Place:
    channel: str  # or a user's id, for that person's direct messages
    thread_ts: str | None = None


def post(session: Session, key: str, place: Place, content: Content) -> None:
    _add(session, key, "message", place, {"content": content.model_dump()})


def show(session: Session, key: str, place: Place, content: Content) -> None:
    """Post it the first time, and afterwards edit it where it is."""
    shown = {"content": content.model_dump()}
    if _add(session, key, "message", place, shown):
        return
    query = select(Outbox).where(Outbox.key == key).execution_options(populate_existing=True)
    row = session.exec(query).one()
    if row.payload.get("content") != shown["content"]:
        row.payload = row.payload | shown
        row.version += 1
        row.state = "new"
        ring(session, OUTBOX)


def react(session: Session, key: str, channel: str, ts: str, emoji: str) -> None:
    _add(session, key, "reaction", Place(channel), {"timestamp": ts, "name": emoji.strip(":")})


def whisper(
    session: Session, key: str, place: Place, user: str, content: Content, *, response_url: str | None = None
) -> None:
    """Show it to one person only; in their direct messages if it cannot be shown in the place."""
    _add(session, key, "whisper", place, {"content": content.model_dump(), "user": user, "response_url": response_url})


def attach(session: Session, key: str, place: Place, filename: str, data: bytes, title: str) -> None:
    _add(session, key, "file", place, {"filename": filename, "title": title, "data": base64.b64encode(data).decode()})


def posted_at(session: Session, key: str) -> Place | None:
    """Where a sent message landed: its channel, and its own ts as the thread."""
    found = session.exec(select(Outbox.channel, Outbox.ts).where(Outbox.key == key)).first()
    return Place(*found) if found and found[1] else None


def _add(session: Session, key: str, kind: str, place: Place, payload: Json) -> bool:
    fresh = insert_once(
        session, Outbox(key=key, kind=kind, channel=place.channel, thread_ts=place.thread_ts, payload=payload)
    )
    if fresh:
        ring(session, OUTBOX)
    return fresh
