"""Write the migration from the last schema to bot/store/tables.py: new_migration.py NUMBER "What changes"."""

import sys
from pathlib import Path

from alembic import command
from sqlalchemy import create_engine

from bot.store.migrate import alembic_config

with create_engine("sqlite://").begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    script = command.revision(config, message=sys.argv[2], rev_id=sys.argv[1], autogenerate=True)

path = Path(script.path)
lines = path.read_text().replace("sqlmodel.sql.sqltypes.AutoString", "sa.String").splitlines(keepends=True)
path.write_text("".join(line for line in lines if "# ###" not in line))
