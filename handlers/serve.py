"""The running bot: every part, started together and stopped together."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import AsyncIterator, Iterator
from functools import partial

from filelock import FileLock, Timeout
from sqlmodel import Session

from bot.access import Gatekeeper
from bot.commands import routing
from bot.config import Config
from bot.engine import Engine
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.feedback.desk import Desk, wake_desk
from bot.github.client import GitHub
from bot.loops import following, proactive, ticks
from bot.loops.cards import keep_cards_fresh
from bot.loops.notices import after_notice
from bot.loops.parts import Parts
from bot.runs.queue import RUNS, unattended, void_leases, wake_runs
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.courier import Courier
from bot.slack.directory import Directory
from bot.store.inbox_worker import InboxWorker, wake_inbox
from bot.worker import Worker
from handlers.slack import socket_mode
from handlers.wiring import make_home
from handlers.worker import open_worker

log = logging.getLogger(__name__)

HANDLERS = routing.HANDLERS | proactive.HANDLERS | ticks.HANDLERS | {"notice": after_notice}


async def serve(settings: Settings, config: Config) -> None:
    """Until SIGINT or SIGTERM."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with running_bot(settings, config) as parts:
        log.info("Loopbot is running as @%s. Invite it to a channel, then type /loopbot help.", parts.slack.me.name)
        await stopping.wait()


@contextlib.asynccontextmanager
async def running_bot(settings: Settings, config: Config) -> AsyncIterator[Parts]:
    settings.require("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "ANTHROPIC_API_KEY")
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(_only_one(settings))
        worker = await stack.enter_async_context(open_worker(settings, config))
        parts = await _connect(stack, settings, worker)
        await _check_repositories(parts)
        await parts.db.transact(_take_over)
        await stack.enter_async_context(socket_mode(parts.db, parts.slack, settings.slack_app_token))
        engine = Engine(settings.home / "engine.db", config.caps.runs_at_once, worker.continue_run)
        await stack.enter_async_context(engine)
        handlers = {kind: partial(handler, parts) for kind, handler in HANDLERS.items()}
        services = [
            InboxWorker(parts.db, handlers).run(),
            Desk(parts.db, config, parts.model, parts.prompts).run(),
            Courier(parts.db, parts.slack).run(),
            keep_cards_fresh(parts),
            ticks.keep_time(parts),
            following.follow_pulls(parts),
            _sweep(worker, engine),
        ]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(service) for service in services]
            try:
                yield parts
            finally:
                for task in tasks:
                    task.cancel()


@contextlib.contextmanager
def _only_one(settings: Settings) -> Iterator[None]:
    try:
        lock = FileLock(make_home(settings) / "serve.lock", timeout=0).acquire()
    except Timeout:
        raise UsageError(f"Another `loopbot serve` is using {settings.home}. Stop it first.") from None
    with lock:
        yield


async def _connect(stack: contextlib.AsyncExitStack, settings: Settings, worker: Worker) -> Parts:
    slack = await stack.enter_async_context(Slack(settings.slack_bot_token, settings.slack_api_url))
    github = None
    if settings.github_token:
        github = await stack.enter_async_context(GitHub(settings.github_token, settings.github_api_url))
        with contextlib.suppress(Unavailable):
            await github.check_token()
    directory = Directory(slack)
    gatekeeper = Gatekeeper(worker.config.access, directory)
    shared = (worker.db, worker.config, worker.model, worker.prompts, worker.benches)
    return Parts(*shared, slack, directory, gatekeeper, github, settings)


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
            await parts.benches.workspaces.tidy()
        except LoopbotError as error:
            log.warning("%s", error)


def _take_over(session: Session) -> None:
    """This is the only worker, and a restart is how settings are mended, so nothing needs to wait any longer."""
    void_leases(session)
    wake_runs(session)
    wake_inbox(session)
    wake_desk(session)


async def _sweep(worker: Worker, engine: Engine) -> None:
    """Enqueue unfinished runs that have no live lease."""
    with worker.db.listen(RUNS) as bell:
        while True:
            try:
                for run_id, lease, priority, stopped_by in await worker.db.transact(unattended):
                    if stopped_by:  # ending it takes no slot
                        await worker.continue_run(run_id)
                    else:
                        await engine.enqueue(run_id, lease, priority)
            except Unavailable as outage:
                log.warning("%s", outage)
            await bell.wait(1)
