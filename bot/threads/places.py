"""Where a run speaks, and which run a thread belongs to."""

import hashlib
import re
import time

from sqlmodel import Session, col, select

from bot.parts import Parts
from bot.runs.queue import NO_CHILD
from bot.slack.outbox import Place, posted_at
from bot.store.tables import Run

ADOPTION_SECONDS = 600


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


def latest_run(session: Session, place: Place) -> Run | None:
    adopt_threads(session)
    query = select(Run).where(Run.thread_ts == place.thread_ts, Run.channel == place.channel, NO_CHILD)
    return session.exec(query.order_by(col(Run.id).desc()).limit(1)).first()


async def aside(parts: Parts, channel: str, report_to: str | None, person: str) -> str:
    """Where to say what not all readers of `channel` may see: --report-to if its readers may, else a person's DM."""
    if report_to and report_to != channel and await parts.gatekeeper.can_read(report_to, channel):
        return report_to
    return person


def branch_for(title: str, seed: str) -> str:
    words = re.findall("[a-z0-9]+", title.lower())[:6]
    return f"loopbot/{'-'.join([*words, ''])[:48].lstrip('-')}{hashlib.sha256(seed.encode()).hexdigest()[:8]}"
