"""PostgreSQL as a team may have set it up."""

import psycopg
import pytest
from sqlalchemy import make_url

from bot.engine import Engine
from bot.errors import UsageError
from bot.store.database import Database


def execute(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
async def test_a_database_that_cannot_hold_every_character_is_refused(postgres, encoding):
    server = f"postgresql://loopbot@127.0.0.1:{postgres.port}"
    execute(f"{server}/postgres", f"CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0")
    with pytest.raises(UsageError, match=f"encoding is {encoding}"):
        await Database(f"{server}/{encoding}").__aenter__()


async def test_the_address_keeps_its_options_and_a_missing_right_is_named(postgres):
    url = postgres.new_database()
    execute(url, "CREATE ROLE tenant LOGIN", "CREATE SCHEMA own AUTHORIZATION tenant")
    limited = make_url(url).set(username="tenant", query={"options": "-csearch_path=own"})
    settings = "SELECT current_schema(), current_setting('idle_in_transaction_session_timeout')"
    async with Database(limited.render_as_string(hide_password=False)) as db:
        assert await db.read(lambda session: session.connection().exec_driver_sql(settings).one()) == ("own", "10s")
        with pytest.raises(UsageError, match=r"permission denied.*should own the database"):
            await Engine(db.url, 1, None).__aenter__()
