"""Claiming new reports for a model call, in batches of whatever is waiting."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import cache, partial

from sqlalchemy import bindparam
from sqlmodel import Session, col, select, update
from sqlmodel.sql.expression import SelectOfScalar

from bot.errors import Unavailable
from bot.store.database import Database, ring
from bot.store.inbox import tell_operator
from bot.store.tables import Loop, Report
from bot.tasks import renewing
from bot.triage.reports import DESK, MATCHER
from bot.triage.states import State

log = logging.getLogger(__name__)

CLAIM_SECONDS = 20  # renewed while the call lasts, so only a dead worker's claim runs out
BATCH_ATTEMPTS = 2  # after that a report goes alone, so that one bad message spoils no other
# Adding 0 keeps the database from walking a watch's whole past by the index on loop_id.
_WATCH = col(Report.loop_id) + 0

Batch = tuple[Loop, Sequence[Report]]


async def serve(
    db: Database, topic: str, handle: Callable[[Loop, Sequence[Report]], Awaitable[None]], size: int, *, listed: bool
) -> None:
    with db.listen(topic) as bell:
        while True:
            try:
                if batch := await db.transact(partial(_claim, size=size, listed=listed)):
                    try:
                        await _holding(db, batch[1], handle(*batch))
                    except Unavailable as outage:
                        log.info("%s waits: %s", topic, outage)
                        await db.transact(partial(_postpone, reports=batch[1], outage=outage))
                    continue
            except Unavailable as outage:
                log.warning("%s", outage)
            await bell.wait(5)


async def _holding(db: Database, reports: Sequence[Report], work: Awaitable[None]) -> None:
    ids, until = [report.id for report in reports], reports[0].not_before

    async def renew() -> None:
        nonlocal until
        until = await db.transact(partial(_renew, ids=ids, until=until))

    await renewing(work, renew, CLAIM_SECONDS / 4)


def _renew(session: Session, ids: Sequence[int], until: float) -> float:
    """A report with another time was edited or filed meanwhile, and is no longer this batch's."""
    later = time.time() + CLAIM_SECONDS
    ours = (col(Report.id).in_(ids), col(Report.not_before) == until)
    session.exec(update(Report).where(*ours).values(not_before=later))
    return later


def _claim(session: Session, size: int, listed: bool) -> Batch | None:
    now, due = time.time(), _due(listed)
    if not (first := session.exec(due.limit(1), params={"now": now}).first()):
        return None
    batch = due.where(first.loop_id == _WATCH, Report.attempts < BATCH_ATTEMPTS).limit(size)
    reports = session.exec(batch, params={"now": now}).all() if first.attempts < BATCH_ATTEMPTS else [first]
    for report in reports:
        report.not_before = now + CLAIM_SECONDS
    return session.get_one(Loop, first.loop_id), reports


@cache  # building it takes longer than running it
def _due(listed: bool) -> SelectOfScalar[Report]:
    active, turn = select(Loop.id).where(Loop.state == "active"), col(Report.listed)
    due = select(Report).where(Report.state == State.NEW, Report.not_before <= bindparam("now"), _WATCH.in_(active))
    return due.where(turn.is_not(None)).order_by(turn) if listed else due.where(turn.is_(None)).order_by(col(Report.id))


def end_postponements(session: Session) -> None:
    """Only what waits out an outage. A claim is never that long, and ending one would pay for its batch twice."""
    postponed = (col(Report.state) == State.NEW, col(Report.not_before) > time.time() + CLAIM_SECONDS)
    session.exec(update(Report).where(*postponed).values(not_before=0))
    ring(session, DESK)
    ring(session, MATCHER)


def _postpone(session: Session, reports: Sequence[Report], outage: Unavailable) -> None:
    waiting = update(Report).where(col(Report.id).in_([report.id for report in reports]))
    session.exec(waiting.values(not_before=time.time() + outage.retry_after))
    tell_operator(session, outage)
