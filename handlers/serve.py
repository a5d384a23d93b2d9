"""The running bot: every part, started together and stopped together."""

import asyncio
import contextlib
import gc
import logging
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from filelock import FileLock, Timeout
from sqlmodel import Session

from bot.access import Gatekeeper
from bot.commands import home, routing
from bot.config import Config
from bot.engine import Engine
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.github.client import GitHub
from bot.loops import proactive, ticks
from bot.model.accounts import day_of
from bot.parts import Parts
from bot.pulls import following
from bot.routines.lifecycle import living_loops
from bot.routines.notices import after_notice
from bot.runs.queue import void_leases, wake_runs
from bot.secrets import redactor, secrets_of
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.courier import Courier
from bot.slack.directory import Directory
from bot.store.connection import database_address, sqlite_file
from bot.store.database import Database
from bot.store.inbox import notify
from bot.store.inbox_worker import Effect, InboxWorker, wake_inbox
from bot.store.tables import Inbox
from bot.threads.cards import keep_cards_fresh
from bot.triage.desk import Desk, wake_desk
from bot.worker import Worker
from handlers import chores
from handlers.logs import about_run, log_to_stderr
from handlers.slack import http_route, socket_mode
from handlers.web.health import Health
from handlers.web.metrics import metrics_route
from handlers.web.pages import Pages
from handlers.web.server import http_server
from handlers.wiring import make_home
from handlers.worker import open_worker

log = logging.getLogger(__name__)

HANDLERS = routing.HANDLERS | proactive.HANDLERS | ticks.HANDLERS | home.HANDLERS | {"notice": after_notice}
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
        alone = stack.enter_context(_claim_database(settings))
        worker = await stack.enter_async_context(open_worker(settings, config))
        parts = await _connect(stack, settings, worker)
        await _check_repositories(parts)
        await parts.db.transact(partial(_take_over, alone=alone))
        courier = Courier(parts.db, parts.slack)
        stack.push_async_callback(_drain, courier)

        health = Health(parts.db)
        routes = [health.route(), metrics_route(parts.db, config), *Pages(parts, notice).routes(), *more_routes]
        if settings.http_mode:
            routes.append(http_route(parts.db, parts.slack, settings.slack_signing_secret))
            await parts.db.transact(ticks.catch_up)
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
            "sweep": partial(chores.sweep, worker, engine),
            "tidying": partial(chores.keep_tidy, worker, engine, settings.home),
        }
        tasks = [asyncio.create_task(health.keep_running(name, service)) for name, service in services.items()]
        try:
            yield Bot(parts, worker, engine, url)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _continue_run(worker: Worker, run_id: int) -> None:
    with about_run(run_id):
        await worker.continue_run(run_id)


async def _handle(parts: Parts, item: Inbox) -> Effect | None:
    with about_run(item.payload.get("run")):
        return await HANDLERS[item.kind](parts, item)


@contextlib.contextmanager
def _claim_database(settings: Settings) -> Iterator[bool]:
    """Whether this is the only worker, as it must be on SQLite."""
    if not (file := sqlite_file(database_address(settings.database_url))):
        yield False
        return
    try:
        lock = FileLock(f"{file}.lock", timeout=0).acquire()
    except Timeout:
        raise UsageError(
            f"Another `loopbot serve` is using {file}. Stop it first; several workers need PostgreSQL."
        ) from None
    except OSError as error:
        raise UsageError(f"{file} cannot be used: {error.strerror}. Check LOOPBOT_DATABASE_URL.") from None
    with lock:
        yield True


async def _connect(stack: contextlib.AsyncExitStack, settings: Settings, worker: Worker) -> Parts:
    slack = await stack.enter_async_context(Slack(settings.slack_bot_token, settings.slack_api_url))
    github = None
    if settings.github_token:
        github = await stack.enter_async_context(GitHub(settings.github_token, settings.github_api_url))
        await _check_github(github, worker.db)
    directory = Directory(slack)
    gatekeeper = Gatekeeper(worker.config.access, directory)
    shared = (worker.db, worker.config, worker.model, worker.prompts, worker.benches)
    return Parts(*shared, slack, directory, gatekeeper, github, settings)


async def _check_github(github: GitHub, db: Database) -> None:
    """Tokens expire, and that must not keep a bot that has loops from triage, digests and answers."""
    try:
        with contextlib.suppress(Unavailable):
            await github.check_token()
    except UsageError as error:
        if not await db.transact(living_loops):
            raise
        await db.transact(partial(notify, key=f"github-token/{day_of(time.time())}", text=str(error)))


async def _check_repositories(parts: Parts) -> None:
    """Neither trouble stops the bot: it still triages and answers, and fixes wait."""
    for repo in parts.config.repos.values():
        if parts.slug(repo) and not parts.github:
            log.warning(
                "GITHUB_TOKEN is not set, so %s gets branches and no pull requests. Put one in .env.", repo.name
            )
    if parts.config.repos:
        try:
            await parts.benches.workspaces.self_test()
        except LoopbotError as error:
            log.warning("%s", error)


def _take_over(session: Session, alone: bool) -> None:
    """A restart is how settings are mended, so whatever waits tries again."""
    wake_runs(session)
    wake_inbox(session, alone=alone)
    if alone:
        void_leases(session)
        wake_desk(session)


async def _drain(courier: Courier) -> None:
    with contextlib.suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(DRAIN_SECONDS):
            await courier.drain()
