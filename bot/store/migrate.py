"""Brings a database to today's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from bot.errors import UsageError


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config


def migrate(connection: Connection) -> None:
    config = alembic_config(connection)
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(connection).get_current_revision()
    if current not in (None, *known):
        raise UsageError(
            f"The database has schema {current}, from a newer Loopbot or another program; this one knows up to "
            f"{known[0]}. Upgrade Loopbot, or give it a database of its own. The database was not changed."
        )
    if current != known[0]:
        command.upgrade(config, "head")
