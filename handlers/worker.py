"""Joins the parts that call a model. They take a second to import, so commands that call none leave them out."""

import contextlib
from collections.abc import AsyncIterator

from bot.config import Config
from bot.model.client import Model
from bot.prompts import Prompts
from bot.secrets import redactor, secrets_of
from bot.settings import Settings
from bot.store.database import Database
from bot.worker import Worker
from handlers.wiring import make_benches


@contextlib.asynccontextmanager
async def open_worker(settings: Settings, config: Config) -> AsyncIterator[Worker]:
    benches = make_benches(settings, config)
    async with (
        Database(settings.database_url, redactor(secrets_of(settings, config))) as db,
        Model(config, settings) as model,
    ):
        yield Worker(db, config, model, Prompts(), benches)
