"""Transactions, all on one thread, and bells that wake whoever waits for what a transaction wrote."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DatabaseError, DBAPIError, OperationalError
from sqlmodel import Session, SQLModel

from bot.errors import Unavailable, UsageError
from bot.store.connection import begin, connect, database_address
from bot.store.migrate import migrate

T = TypeVar("T")
Work = Callable[[Session], T]

PATIENCE_SECONDS = 8


def ring(session: Session, topic: str) -> None:
    """Wake this process's listeners once the transaction commits. Other processes find the rows when they poll."""
    session.info.setdefault("bells", set()).add(topic)


def insert_once(session: Session, row: SQLModel) -> bool:
    """Insert the row unless a unique key of it is taken. The row is not attached to the session."""
    dialect = postgresql if session.get_bind().dialect.name == "postgresql" else sqlite
    values = {name: value for name, value in row.model_dump().items() if name != "id"}
    statement = dialect.insert(type(row)).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return session.connection().execute(statement, values).rowcount > 0


class Bell:
    def __init__(self) -> None:
        self.rung = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        """Return when the bell has rung since the last wait, or after that long."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.rung.wait()
        self.rung.clear()


class Database:
    def __init__(self, url: str, redact: Callable[[str], str] = str) -> None:
        self.url = database_address(url)
        self.outage: Unavailable | None = None  # the last one, until the sweep has told the operator
        self._engine = connect(self.url, redact)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="database")
        self._reader = ThreadPoolExecutor(1, thread_name_prefix="database-reader")
        self._bells: defaultdict[str, set[Bell]] = defaultdict(set)
        self._last_reached = 0.0

    async def __aenter__(self) -> Self:
        try:
            await self.transact(lambda session: migrate(session.connection()))
        except (DatabaseError, Unavailable) as error:
            cause = error.orig if isinstance(error, DatabaseError) else error.__cause__
            raise UsageError(
                f"The database {self.url} cannot be opened: {str(cause).strip()}. "
                "Check LOOPBOT_HOME and LOOPBOT_DATABASE_URL."
            ) from None
        return self

    async def __aexit__(self, *_: object) -> None:
        self._last_reached = 0
        await asyncio.get_running_loop().run_in_executor(self._writer, self._engine.dispose)
        self._writer.shutdown()
        self._reader.shutdown()

    async def transact(self, work: Work[T]) -> T:
        """Run `work` in one transaction, with no other writer at work. It runs even if the caller is cancelled."""
        loop = asyncio.get_running_loop()
        return await asyncio.shield(loop.run_in_executor(self._writer, self._transact, work, loop, True))

    async def read(self, work: Work[T]) -> T:
        """For a large look that should hold up no writer."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._reader, self._transact, work, loop, False)

    @contextlib.contextmanager
    def listen(self, topic: str) -> Iterator[Bell]:
        bell = Bell()
        self._bells[topic].add(bell)
        try:
            yield bell
        finally:
            self._bells[topic].discard(bell)
            if not self._bells[topic]:
                del self._bells[topic]

    def _transact(self, work: Work[T], loop: asyncio.AbstractEventLoop, writing: bool) -> T:
        try:
            with self._link(patient=writing) as link, Session(link, expire_on_commit=False) as session, session.begin():
                begin(session.connection(), writing=writing)
                result = work(session)
        except DBAPIError as error:
            if not (isinstance(error, OperationalError) or error.connection_invalidated):
                raise
            cause = str(error.orig).partition("\n")[0]
            self.outage = Unavailable(f"The database failed: {cause}.", retry_after=2)
            raise self.outage from error.orig
        if topics := session.info.get("bells"):
            loop.call_soon_threadsafe(self._ring, topics)
        return result

    def _link(self, *, patient: bool) -> Connection:
        """A restart of the server is waited out here, so that a reply that was paid for is still recorded."""
        while True:
            try:
                link = self._engine.connect()
            except OperationalError:
                if not patient or time.time() > self._last_reached + PATIENCE_SECONDS:
                    raise
                time.sleep(0.2)
            else:
                self._last_reached = time.time()
                return link

    def _ring(self, topics: set[str]) -> None:
        for topic in topics:
            for bell in self._bells.get(topic, ()):
                bell.rung.set()
