"""Transactions, all on one thread, and bells that wake whoever waits for what a transaction wrote."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from sqlalchemy import Engine, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
from sqlmodel import Session, SQLModel, create_engine

from bot.errors import Unavailable, UsageError
from bot.store.migrate import migrate

T = TypeVar("T")
Work = Callable[[Session], T]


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
    def __init__(self, url: str) -> None:
        self._engine = _connect(url)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")
        self._bells: defaultdict[str, set[Bell]] = defaultdict(set)

    async def __aenter__(self) -> Self:
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, migrate, self._engine)
        except DatabaseError as error:
            raise UsageError(
                f"The database {self._engine.url} cannot be opened: {error.orig}. "
                "Check LOOPBOT_HOME and LOOPBOT_DATABASE_URL."
            ) from None
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._engine.dispose)
        self._thread.shutdown()

    async def transact(self, work: Work[T]) -> T:
        """Run `work` in one transaction. Once asked for it runs, even if the caller is cancelled."""
        loop = asyncio.get_running_loop()
        return await asyncio.shield(loop.run_in_executor(self._thread, self._transact, work, loop))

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

    def _transact(self, work: Work[T], loop: asyncio.AbstractEventLoop) -> T:
        try:
            with Session(self._engine, expire_on_commit=False) as session, session.begin():
                result = work(session)
        except OperationalError as error:
            raise Unavailable(f"The database failed: {error.orig}.", retry_after=2, needs_operator=True) from error
        if topics := session.info.get("bells"):
            loop.call_soon_threadsafe(self._ring, topics)
        return result

    def _ring(self, topics: set[str]) -> None:
        for topic in topics:
            for bell in self._bells.get(topic, ()):
                bell.rung.set()


def _connect(url: str) -> Engine:
    try:
        engine = create_engine(url, hide_parameters=True)
    except (ArgumentError, ImportError, ValueError):
        raise UsageError("LOOPBOT_DATABASE_URL is not a database address, such as sqlite:///loopbot.db.") from None
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _tune_sqlite)
        # Taking the write lock first makes read-then-write atomic against a terminal command in another process.
        event.listen(engine, "begin", lambda link: link.connection.driver_connection.execute("BEGIN IMMEDIATE"))
    return engine


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=NORMAL"):
        connection.execute(f"PRAGMA {pragma}")
