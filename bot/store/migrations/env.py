from alembic import context

from bot.store.tables import Run

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Run.metadata, render_as_batch=True
)
context.run_migrations()
