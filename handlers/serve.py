"""The running bot: every part, started together and stopped together."""

import asyncio
import contextlib
import gc
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from bot.commands import routing as command_routing
from bot.config import Config
from bot.engine import Engine
from bot.errors import Unavailable
from bot.loops import routing as loop_routing
from bot.loops import ticks
from bot.loops.proactive import catch_up
from bot.parts import Parts
from bot.pulls import following
from bot.secrets import redactor, secrets_of
from bot.settings import Settings
from bot.slack.courier import Courier
from bot.store.inbox_worker import Effect, InboxWorker
from bot.store.tables import Inbox
from bot.tasks import cancel
from bot.threads.cards import keep_cards_fresh
from bot.triage.desk import Desk
from bot.worker import Worker
from handlers import housekeeping, startup
from handlers.logs import about_run, log_to_stderr
from handlers.slack import http_route, socket_mode
from handlers.web.health import Health
from handlers.web.metrics import metrics_route
from handlers.web.pages import Pages
from handlers.web.server import http_server
from handlers.wiring import make_home
from handlers.worker import open_worker

log = logging.getLogger(__name__)

HANDLERS = command_routing.HANDLERS | loop_routing.HANDLERS
DRAIN_SECONDS = 2

Service = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Bot:
    parts: Parts
    worker: Worker
    engine: Engine
    url: str


async def serve(settings: Settings, config: Config) -> None:
    """Until SIGINT or SIGTERM."""
    log_to_stderr("INFO", redactor(secrets_of(settings, config)))
    with until_signalled():
        async with running_bot(settings, config) as bot:
            gc.freeze()  # as for the modules: what was built at the start stays
            log.info("Loopbot is running as @%s, with its web view at %s.", bot.parts.slack.me.name, bot.url)
            log.info("Invite it to a channel, then type /loopbot help.")
            await asyncio.Event().wait()


@contextlib.contextmanager
def until_signalled() -> Iterator[None]:
    """SIGINT or SIGTERM ends the block, and a second one does not cut its clean-up short."""
    this = asyncio.current_task()
    assert this

    def stop() -> None:
        if not this.cancelling():
            this.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with contextlib.suppress(asyncio.CancelledError):
        yield


@contextlib.asynccontextmanager
async def running_bot(
    settings: Settings, config: Config, more_routes: Iterable[web.AbstractRouteDef] = (), notice: str = ""
) -> AsyncIterator[Bot]:
    """The demo adds its chat page's routes, and a notice for the web view."""
    needed = {"SLACK_APP_TOKEN": not settings.http_mode, "ANTHROPIC_API_KEY": config.models.provider == "anthropic"}
    settings.require("SLACK_BOT_TOKEN", *(name for name in needed if needed[name]))
    make_home(settings)
    async with contextlib.AsyncExitStack() as stack:
        alone = stack.enter_context(startup.claim_database(settings))
        worker = await stack.enter_async_context(open_worker(settings, config))
        parts = await startup.connect(stack, settings, worker)
        await startup.check_repositories(parts)
        await parts.db.transact(partial(startup.take_over, alone=alone))
        courier = Courier(parts.db, parts.slack)
        stack.push_async_callback(_drain, courier)

        health = Health(parts.db)
        routes = [health.route(), metrics_route(parts.db, config), *Pages(parts, notice).routes(), *more_routes]
        if settings.http_mode:
            routes.append(http_route(parts.db, parts.slack, settings.slack_signing_secret))
            await parts.db.transact(catch_up)
        else:
            socket = await stack.enter_async_context(socket_mode(parts.db, parts.slack, settings.slack_app_token))
            health.socket = socket.client.is_connected
        url = await stack.enter_async_context(http_server(settings, routes))
        continue_run = partial(_continue_run, worker)
        engine = await stack.enter_async_context(Engine(parts.db.url, config.caps.runs_at_once, continue_run))
        handlers = dict.fromkeys(HANDLERS, partial(_handle, parts))
        services: dict[str, Service] = {
            "inbox": InboxWorker(parts.db, handlers).run,
            "triage": Desk(parts.db, config, parts.model, parts.prompts).run,
            "outbox": courier.run,
            "cards": partial(keep_cards_fresh, parts),
            "clock": partial(ticks.keep_time, parts),
            "pull requests": partial(following.follow_pulls, parts),
            "sweep": partial(housekeeping.sweep, worker, engine),
            "tidying": partial(housekeeping.keep_tidy, worker, engine, settings.home),
        }
        tasks = [asyncio.create_task(health.keep_running(name, service)) for name, service in services.items()]
        try:
            yield Bot(parts, worker, engine, url)
        finally:
            await cancel(*tasks)


async def _continue_run(worker: Worker, run_id: int) -> None:
    with about_run(run_id):
        await worker.continue_run(run_id)


async def _handle(parts: Parts, item: Inbox) -> Effect | None:
    with about_run(item.payload.get("run")):
        return await HANDLERS[item.kind](parts, item)


async def _drain(courier: Courier) -> None:
    with contextlib.suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(DRAIN_SECONDS):
            await courier.drain()
