"""One worker's hold on one run. Every write checks the lease in the same transaction."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import bindparam, exists, insert
from sqlmodel import Session, col, select, update

from bot.errors import Unavailable
from bot.gates.caps import RunCaps
from bot.gates.done import Ending
from bot.model import ledger
from bot.model.accounts import Account, run_limit
from bot.model.failures import CapReached
from bot.money import micro
from bot.runs.entries import Entry
from bot.runs.queue import CARDS, LEASE_SECONDS, LIVE, RUNS, read_journal, stop_children
from bot.runs.spec import RunSpec
from bot.runs.state import RunState
from bot.runs.turnstile import Turnstile
from bot.store import tables
from bot.store.database import Work, ring
from bot.store.inbox import receive, tell_operator
from bot.store.tables import Loop, Run, Spend, Steer
from bot.values import DAY

T = TypeVar("T")

AT_ITS_PARTS = "Working on its parts"
LONGEST_SLEEP = DAY  # of a parent, which is woken when its children are over

# Matching the journal's length too means that nothing is written after a transaction that failed.
_FENCE = update(Run).where(
    col(Run.id) == bindparam("run"), col(Run.lease) == bindparam("held"), col(Run.entries) == bindparam("written")
)
_APPEND = insert(tables.Entry)
_OURS = update(Run).where(col(Run.id) == bindparam("run"), col(Run.lease) == bindparam("held"))
_UNHEARD = (col(Steer.run_id) == bindparam("run"), col(Steer.id) > bindparam("heard"))
_RENEW = _OURS.returning(col(Run.stopped_by), exists().where(*_UNHEARD))


class LeaseLost(Exception):
    """Another worker has the run now."""


class Journal:
    def __init__(self, turnstile: Turnstile, run: Run, state: RunState, loop_owner: str | None) -> None:
        self._turnstile, self.run, self.state = turnstile, run, state
        self.spec = RunSpec.model_validate(run.spec)
        self._loop_owner = loop_owner
        self.activity = run.activity  # shown to guests too, so it never holds code
        self.steers: list[Steer] = []
        self._written = run.entries
        self._unwritten: list[Entry] = []
        self._seconds = run.seconds
        self._clock_started: float | None = None

    @classmethod
    async def claim(cls, turnstile: Turnstile, run_id: int) -> "Journal | None":
        """None if the run has ended, waits, or is in another worker's hands."""

        def take(session: Session) -> Journal | None:
            now = time.time()
            free = (col(Run.id) == run_id, LIVE, col(Run.lease_until) < now, col(Run.not_before) <= now)
            lease = {"lease": Run.lease + 1, "lease_until": now + LEASE_SECONDS, "state": "running"}
            if not session.exec(update(Run).where(*free).values(lease)).rowcount:
                return None
            ledger.forfeit(session, col(Spend.run_id) == run_id)
            run = session.get_one(Run, run_id)
            owner = session.get_one(Loop, run.loop_id).owner if run.loop_id else None
            return cls(turnstile, run, RunState(read_journal(session, run_id)), owner)

        return await turnstile.db.transact(take)

    @property
    def caps(self) -> RunCaps:
        return self.spec.caps.under(self.state.skills.values())

    @property
    def account(self) -> Account:
        run, caps = self.run, self.caps
        # A child is given its parent's caps, which its own skills may then lower for it alone.
        given = (micro(self.spec.caps.usd), self.spec.caps.model_calls)
        parent = run_limit(run.parent_id, *given, "the family's budget") if run.parent_id else None
        return Account(
            self.commit, run.id, micro(caps.usd), caps.model_calls, run.loop_id, self._loop_owner, run.person, parent
        )

    @property
    def seconds(self) -> float:
        return self._seconds + (time.monotonic() - self._clock_started if self._clock_started else 0)

    def add(self, *entries: Entry) -> None:
        """They count at once, and are written with the next commit."""
        for entry in entries:
            self.state.apply(entry)
            self._unwritten.append(entry)

    async def commit(self, work: Work[T], /, **columns: Any) -> T:
        now, written, entries = time.time(), self._written, self._unwritten
        self._written, self._unwritten = written + len(entries), []
        rows = [
            {
                "run_id": self.run.id,
                "number": number,
                "created": now,
                "kind": entry.kind,
                "data": entry.model_dump_json(),
            }
            for number, entry in enumerate(entries, written)
        ]
        fence = {"run": self.run.id, "held": self.run.lease, "written": written, "entries": self._written}
        status = {"activity": self.activity, "rounds": len(self.state.rounds), "seconds": self.seconds}
        values = {**fence, **status, "steered": self.state.steered, "card_stale": True, **columns}

        def write(session: Session) -> T:
            if not session.connection().execute(_FENCE, values).rowcount:
                raise LeaseLost
            if rows:
                session.connection().execute(_APPEND, rows)
            return work(session)

        return await self._turnstile.transact(write)

    async def flush(self, activity: str | None = None) -> None:
        self.activity = activity or self.activity
        await self.commit(lambda _: None)

    async def listen(self) -> str | None:
        """Renew the lease and fetch what people said. Returns who stopped the run, if anybody did."""

        def look(session: Session) -> tuple[str | None, list[Steer]]:
            keys = {"run": self.run.id, "heard": self.state.steered}
            renewal = keys | {"held": self.run.lease, "lease_until": time.time() + LEASE_SECONDS}
            if not (row := session.connection().execute(_RENEW, renewal).first()):
                raise LeaseLost
            stopped_by, steered = row
            if not steered:
                return stopped_by, []
            return stopped_by, list(session.exec(select(Steer).where(*_UNHEARD).order_by(col(Steer.id)), params=keys))

        stopped_by, self.steers = await self._turnstile.db.transact(look)
        return stopped_by

    def unheard(self) -> list[Steer]:
        return [steer for steer in self.steers if steer.id > self.state.steered]

    @contextlib.asynccontextmanager
    async def on_the_clock(self) -> AsyncIterator[None]:
        """Only time inside this counts toward the cap: not waiting, setup, or the whole test suite."""
        limit = asyncio.timeout(self.spec.caps.seconds_left(self._seconds))
        self._clock_started = time.monotonic()
        try:
            async with limit:
                yield
        except TimeoutError:
            if not limit.expired():
                raise
            raise CapReached(self.spec.caps.out_of_time) from None
        finally:
            self._seconds, self._clock_started = self.seconds, None

    async def wait_for(self, outage: Unavailable) -> None:
        """Give up the slot until the outage may be over."""
        await self._wait(str(outage), outage.retry_after, partial(tell_operator, outage=outage))

    async def wait_for_children(self) -> None:
        """Its orders commit together with the request that they be carried out."""

        def ask(session: Session) -> None:
            receive(session, "family", f"{self.run.id}/{self.run.lease}", {"run": self.run.id})

        orders = self.run.orders or [brief.model_dump() for brief in self.state.briefs]
        await self._wait(AT_ITS_PARTS, LONGEST_SLEEP, ask, orders=orders)

    async def _wait(self, activity: str, seconds: float, tell: Work[None], **columns: Any) -> None:
        def leave(session: Session) -> None:
            ring(session, CARDS)
            # A stop that came meanwhile must not wait with it.
            session.exec(
                update(Run).where(col(Run.id) == self.run.id, col(Run.stopped_by).is_not(None)).values(not_before=0)
            )
            tell(session)

        self.activity = activity
        await self.commit(leave, state="waiting", lease_until=0, not_before=time.time() + seconds, **columns)

    async def release(self) -> None:
        self.activity = "Queued"
        await self.commit(lambda _: None, state="queued", lease_until=0)

    async def end(self, ending: Ending) -> None:
        """The ending and the work that follows from it commit together."""

        def follow(session: Session) -> None:
            ring(session, CARDS)
            ring(session, RUNS)
            if self.run.orders:
                stop_children(session, self.run.id, f"the end of R{self.run.id}")
            if self.run.channel:
                # Children publish in turn, so that two never take the last room for a pull request.
                lane = f"children:{self.run.repo}" if self.run.parent_id else None
                receive(session, "ending", str(self.run.id), {"run": self.run.id}, lane=lane)
            if self.run.channel and best.pictures and not self.run.parent_id:
                taken = {"run": self.run.id, "pictures": best.pictures.model_dump()}
                receive(session, "pictures", str(self.run.id), taken, lane=f"ending:{self.run.id}")

        last = ending.accepted or ending.name == "answered" or (self.run.orders and self.state.rounds)
        best = self.state.rounds[-1] if last else self.state.best()
        outcome = self.state.outcome(best, accepted=ending.accepted).model_dump(mode="json")
        self.activity = ""
        patch = None if self.run.orders else best.patch or None  # the children have published theirs
        result = {"ending": ending.name, "reason": ending.reason, "outcome": outcome, "patch": patch}
        await self.commit(follow, state="ended", ended=time.time(), lease_until=0, **result)
