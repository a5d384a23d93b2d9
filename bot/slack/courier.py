"""Carries the outbox to Slack: promptly, in order within a thread, and once."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, defaultdict
from functools import partial

from sqlmodel import Session

from bot.errors import LoopbotError, Unavailable
from bot.slack import claims
from bot.slack.claims import ClaimLost, Lane
from bot.slack.client import MissingScope, OutcomeUnknown, Slack, SlackRefused
from bot.slack.delivery import CLOSED_CHANNEL, Delivery, Landed
from bot.slack.outbox import OUTBOX
from bot.store.database import Database
from bot.store.inbox import notify
from bot.store.tables import Outbox
from bot.tasks import cancel, renewing
from bot.values import DAY

log = logging.getLogger(__name__)

POLL = 1.0
SENDERS_IN_A_LANE = 4
LONGEST_WAIT = 60.0
UNCLEAR_TRIES = 1440  # about a day, after which the thread behind such a row gets its turn
CLOSED_CHANNEL_PATIENCE = 7 * DAY
LAST_WORDS = 2.0


class Courier:
    def __init__(self, db: Database, slack: Slack) -> None:
        self._db = db
        self._slack = slack
        self._senders: dict[asyncio.Task[None], Lane] = {}
        self._failures: defaultdict[int, Counter[type]] = defaultdict(Counter)
        self._stopping = False

    async def run(self) -> None:
        try:
            with self._db.listen(OUTBOX) as bell:
                while True:
                    await bell.wait(await self._dispatch())
        finally:
            await self._stop()

    async def drain(self) -> None:
        """Send what is due now. What must wait stays in the outbox for the next start."""
        try:
            with contextlib.suppress(Unavailable):
                await self._db.transact(claims.hurry_edits)
            await self._dispatch()
            while self._senders:
                await asyncio.wait(self._senders)
        except asyncio.CancelledError:
            await self._stop(patience=0)
            raise

    async def _stop(self, patience: float = LAST_WORDS) -> None:
        """Calls under way get a moment to finish, which spares the next start from looking for them."""
        self._stopping = True
        try:
            if self._senders:
                await asyncio.wait(self._senders, timeout=patience)
        finally:
            await cancel(*self._senders)
            self._stopping = False

    async def _dispatch(self) -> float:
        """Start a sender for each lane that is due, and say how long it is until the next one."""
        try:
            lanes = await self._db.transact(claims.next_due)
        except Unavailable as error:
            log.warning("The outbox cannot be read: %s", error)
            return POLL
        now = time.time()
        for lane, when in lanes.items():
            if when <= now:
                self._add_sender(lane)
        return min([POLL, *(when - now for when in lanes.values() if when > now)])

    def _add_sender(self, lane: Lane) -> None:
        if not self._stopping and list(self._senders.values()).count(lane) < SENDERS_IN_A_LANE:
            sender = asyncio.create_task(self._send_all(lane))
            self._senders[sender] = lane
            sender.add_done_callback(self._senders.pop)

    async def _send_all(self, lane: Lane) -> None:
        try:
            while not self._stopping and (row := await self._db.transact(partial(claims.claim, lane=lane))):
                self._add_sender(lane)
                with contextlib.suppress(ClaimLost):
                    await self._send(row)
        except Unavailable as error:
            log.warning("The outbox cannot be written: %s", error)

    async def _send(self, row: Outbox) -> None:
        try:
            hold = partial(self._db.transact, partial(claims.hold, claimed=row))
            landed = await renewing(Delivery(self._db, self._slack, row).send(), hold, claims.LEASE / 3)
        except ClaimLost:
            raise
        except Exception as error:  # one row's failure, of whatever kind, must not stop the others
            alike = self._failures[row.id]
            alike[type(error)] += 1
            log.warning("%s was not sent: %s", row.key, error, exc_info=not isinstance(error, LoopbotError))
            settle = partial(_failed, claimed=row, error=error, failures=alike[type(error)])
        else:
            settle = partial(_sent, claimed=row, landed=landed)
        if await self._db.transact(settle):
            self._failures.pop(row.id, None)


def _sent(session: Session, claimed: Outbox, landed: Landed) -> bool:
    row = claims.hold(session, claimed)
    row.channel, row.ts, row.unsure_since, row.error = landed.channel, landed.ts, None, None
    row.not_before = time.time() + claims.EDIT_GAP
    if row.version == (claimed.version if landed.version is None else landed.version):
        _close(row, "sent")
    return True


def _failed(session: Session, claimed: Outbox, error: Exception, failures: int) -> bool:
    """Put the row off or drop it, and say whether it was dropped."""
    row = claims.hold(session, claimed)
    row.error = str(error) or type(error).__name__
    unclear = isinstance(error, OutcomeUnknown) or not isinstance(error, LoopbotError)
    if not unclear:
        row.unsure_since = claimed.unsure_since
    wait = _wait(row, error, failures)
    row.not_before = time.time() + (wait or 0)
    _tell_operator(session, row, error, dropped=wait is None)
    if wait is None and row.version == claimed.version:
        _close(row, "dropped")
    elif wait and not unclear and row.kind != "whisper":
        claims.put_off_alike(session, row)
    return wait is None


def _wait(row: Outbox, error: Exception, failures: int) -> float | None:
    """How long until the next attempt; None if there is to be none."""
    backoff = min(2.0 ** min(failures - 1, 10), LONGEST_WAIT)
    if isinstance(error, OutcomeUnknown):
        return backoff if failures < UNCLEAR_TRIES else None
    if isinstance(error, MissingScope) and row.kind in ("file", "reaction"):
        return None  # these scopes are optional, and a file that waited would hold up its thread
    if isinstance(error, Unavailable):
        return max(error.retry_after, 0.05)
    closed = isinstance(error, SlackRefused) and error.code in CLOSED_CHANNEL
    return backoff if closed and time.time() - row.created < CLOSED_CHANNEL_PATIENCE else None


def _tell_operator(session: Session, row: Outbox, error: Exception, *, dropped: bool) -> None:
    """Once for each cause. A notice that cannot be sent causes no other."""
    if row.key.startswith("notice:"):
        return
    if isinstance(error, MissingScope):
        notify(session, f"slack:scope:{error.scope}", str(error))
    elif isinstance(error, Unavailable) and error.needs_operator:
        notify(session, f"slack:{error}", f"{error} Messages wait until then.")
    elif isinstance(error, SlackRefused) and not dropped:
        notify(session, f"slack:closed:{row.channel}", f"Messages for channel {row.channel} are waiting. {error}")
    elif dropped and row.kind in claims.IN_ORDER:
        cause = error.code if isinstance(error, SlackRefused) else type(error).__name__
        notify(session, f"slack:{cause}:{row.channel}", f"A {row.kind} for channel {row.channel} was dropped. {error}")


def _close(row: Outbox, state: str) -> None:
    row.state = state
    row.payload = {name: value for name, value in row.payload.items() if name not in ("data", "response_url")}
