"""Connecting to SQLite or PostgreSQL, so that both take one writing transaction at a time."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlmodel import create_engine

from bot.errors import UsageError

WRITE_LOCK = 0x6C6F6F70  # any number, as long as all workers agree
POSTGRESQL = {"connect_timeout": "5", "tcp_user_timeout": "20000", "client_encoding": "utf8"}
# A worker that freezes inside a transaction must not hold the lock for long.
NO_IDLING = "-c idle_in_transaction_session_timeout=10s"


def database_address(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise UsageError("LOOPBOT_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///path.db.")


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database).resolve() if url.drivername == "sqlite" and url.database else None


def connect(url: URL, redact: Callable[[str], str]) -> Engine:
    # All that the bot remembers or says passes through the database, which makes it the one place to keep secrets out.
    options = {"hide_parameters": True, "json_serializer": partial(_as_json, redact)}
    if file := sqlite_file(url):
        try:
            if not file.exists():
                file.touch(mode=0o600)
        except OSError as error:
            raise UsageError(f"{file} cannot be made: {error.strerror}. Check LOOPBOT_DATABASE_URL.") from None
        engine = create_engine(url, **options)
        event.listen(engine, "connect", _tune_sqlite)
    else:
        query = {**POSTGRESQL, **url.query, "options": " ".join([NO_IDLING, *url.normalized_query.get("options", ())])}
        engine = create_engine(url.set(query=query), pool_pre_ping=True, **options)
        event.listen(engine, "connect", _require_utf8)

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def clean_parameters(_link: Any, _cursor: Any, statement: str, parameters: Any, *_: Any) -> tuple[str, Any]:
        return statement, _storable(redact, parameters)

    return engine


def begin(link: Connection, *, writing: bool) -> None:
    """With the write lock taken first, whatever a transaction reads stays true until it commits."""
    if link.dialect.name == "sqlite":
        link.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
    elif writing:
        link.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITE_LOCK})")


def _storable(redact: Callable[[str], str], value: Any) -> Any:
    """PostgreSQL cannot store NUL or half a surrogate pair, nor look into any JSON value that holds one."""
    if isinstance(value, str):
        text = value.replace("\0", "")
        return redact(text if text.isascii() else text.encode(errors="replace").decode())
    if isinstance(value, dict):
        return {name: _storable(redact, item) for name, item in value.items()}
    return type(value)(_storable(redact, item) for item in value) if type(value) in (list, tuple) else value


def _as_json(redact: Callable[[str], str], value: Any) -> str:
    """Not a closure, of which psycopg warns at every connection."""
    return json.dumps(_storable(redact, value))


def _require_utf8(connection: Any, _: object) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise UsageError(
            f"The database's encoding is {encoding}, which cannot hold all that people write. "
            "Make one with `createdb --encoding=UTF8 --template=template0`, and name it in LOOPBOT_DATABASE_URL."
        )


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=NORMAL"):
        connection.execute(f"PRAGMA {pragma}")
