"""Claiming new reports for a model call, in batches of whatever is waiting."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from sqlmodel import Session, col, select, update

from bot.errors import Unavailable
from bot.feedback.states import State
from bot.store.database import Database
from bot.store.inbox import notify
from bot.store.tables import Loop, Report

log = logging.getLogger(__name__)

CLAIM_SECONDS = 300
BATCH_ATTEMPTS = 2  # after that a report goes alone, so that one bad message spoils no other

Batch = tuple[Loop, Sequence[Report]]


async def serve(
    db: Database, topic: str, handle: Callable[[Loop, Sequence[Report]], Awaitable[None]], size: int, *, listed: bool
) -> None:
    with db.listen(topic) as bell:
        while True:
            try:
                if batch := await db.transact(partial(_claim, size=size, listed=listed)):
                    try:
                        await handle(*batch)
                    except Unavailable as outage:
                        log.info("%s waits: %s", topic, outage)
                        await db.transact(partial(_postpone, reports=batch[1], outage=outage))
                    continue
            except Unavailable as outage:
                log.warning("%s", outage)
            await bell.wait(5)


def _claim(session: Session, size: int, listed: bool) -> Batch | None:
    now, turn = time.time(), col(Report.listed)
    active = select(Loop.id).where(Loop.state == "active")
    # Adding 0 keeps the database from walking a watch's whole past by the index on loop_id.
    watch = col(Report.loop_id) + 0
    due = select(Report).where(Report.state == State.NEW, Report.not_before <= now, watch.in_(active))
    due = due.where(turn.is_not(None)).order_by(turn) if listed else due.where(turn.is_(None)).order_by(col(Report.id))
    due = due.with_for_update(skip_locked=True)
    if not (first := session.exec(due.limit(1)).first()):
        return None
    batch = due.where(watch == first.loop_id, Report.attempts < BATCH_ATTEMPTS).limit(size)
    reports = session.exec(batch).all() if first.attempts < BATCH_ATTEMPTS else [first]
    for report in reports:
        report.not_before = now + CLAIM_SECONDS
    return session.get_one(Loop, first.loop_id), reports


def _postpone(session: Session, reports: Sequence[Report], outage: Unavailable) -> None:
    waiting = update(Report).where(col(Report.id).in_([report.id for report in reports]))
    session.exec(waiting.values(not_before=time.time() + outage.retry_after))
    if outage.needs_operator:
        notify(session, outage.key, str(outage))
