"""Where a run speaks, and which run a thread belongs to."""

import time

from sqlalchemy import ColumnElement, false
from sqlmodel import Session, col, select

from bot.errors import Unavailable
from bot.parts import Parts
from bot.runs.queue import LIVE, NO_CHILD
from bot.slack import content
from bot.slack.directory import is_person
from bot.slack.outbox import Place, posted_at
from bot.store.tables import Loop, Run

ADOPTION_SECONDS = 600
CARD_SECONDS = 30  # how long a reply waits for the status card that it should stand under


def card_key(run: Run) -> str:
    return run.spec.get("card") or f"card:{run.id}"


def adopt_threads(session: Session) -> None:
    """A run that began outside any thread takes the thread under its status card, once that is posted."""
    for run in session.exec(select(Run).where(col(Run.awaits_thread).is_(True))).all():
        if place := posted_at(session, card_key(run)):
            run.channel, run.thread_ts = place.channel, place.thread_ts
        if place or (run.ended and run.ended < time.time() - ADOPTION_SECONDS):
            run.awaits_thread = False


def place_of(run: Run) -> Place:
    assert run.channel
    return Place(run.channel, run.thread_ts)


def run_with_loop(session: Session, run_id: int) -> tuple[Run, Loop | None]:
    adopt_threads(session)
    run = session.get_one(Run, run_id)
    return run, session.get(Loop, run.loop_id) if run.loop_id else None


def require_thread(run: Run, since: float) -> None:
    if not (run.thread_ts or run.spec["quiet"]) and time.time() < since + CARD_SECONDS:
        raise Unavailable("Its status card is not posted yet.", retry_after=0.2)


def latest_run(session: Session, place: Place) -> Run | None:
    """One that is at work comes first, since a family may outlast later work on one of its pull requests."""
    adopt_threads(session)
    query = select(Run).where(Run.thread_ts == place.thread_ts, Run.channel == place.channel, NO_CHILD)
    return session.exec(query.order_by(LIVE.desc(), col(Run.id).desc()).limit(1)).first()


async def aside(parts: Parts, channel: str, report_to: str | None, person: str) -> str:
    """Where to say what not all readers of `channel` may see: --report-to if its readers may, else a person's DM."""
    if report_to and report_to != channel and await parts.gatekeeper.can_read(report_to, channel):
        return report_to
    return person


async def is_shared(parts: Parts, address: str) -> bool:
    """No run begins in such a channel, but one may be shared while its work waits."""
    return not is_person(address) and (await parts.directory.channel(address)).shared


async def place_for_code(parts: Parts, run: Run, loop: Loop | None) -> Place:
    """The run's own thread, unless guests or another organisation can read that."""
    place = place_of(run)
    if not (await is_shared(parts, place.channel) or await parts.directory.has_guests(place.channel)):
        return place
    report_to, reader = (loop.spec.get("report_to"), loop.owner) if loop else (None, run.person or "")
    return Place(await aside(parts, place.channel, report_to, reader))


def where(address: str) -> str:
    return content.person(address) if is_person(address) else content.channel(address)


def rivals_in(place: Place) -> ColumnElement[bool]:
    """The thread's runs, except parents: they push nothing, and may be waiting for this very pull request."""
    here = (col(Run.channel) == place.channel) & (col(Run.thread_ts) == place.thread_ts) & col(Run.orders).is_(None)
    return here if place.thread_ts else false()
