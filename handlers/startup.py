"""What `serve` makes sure of before it takes work."""

import contextlib
import logging
import time
from collections.abc import Iterator
from functools import partial

from filelock import FileLock, Timeout
from sqlmodel import Session

from bot.access import Gatekeeper
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.github.client import GitHub
from bot.parts import Parts
from bot.routines.lifecycle import living_loops
from bot.runs.queue import void_leases, wake_runs
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store.connection import database_address, sqlite_file
from bot.store.database import Database
from bot.store.inbox import notify
from bot.store.inbox_worker import wake_inbox
from bot.triage.desk import wake_desk
from bot.values import day_of
from bot.worker import Worker

log = logging.getLogger(__name__)


@contextlib.contextmanager
def claim_database(settings: Settings) -> Iterator[bool]:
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


async def connect(stack: contextlib.AsyncExitStack, settings: Settings, worker: Worker) -> Parts:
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


async def check_repositories(parts: Parts) -> None:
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


def take_over(session: Session, alone: bool) -> None:
    """A restart is how settings are mended, so whatever waits tries again."""
    wake_runs(session)
    wake_inbox(session, alone=alone)
    if alone:
        void_leases(session)
        wake_desk(session)
