"""What a running bot does for itself: finding work for the engine, telling of outages, and clearing up."""

import asyncio
import math
import time
from functools import partial
from pathlib import Path

from bot.engine import Engine
from bot.feedback.forgetting import forget_old_messages
from bot.loops.proactive import catch_up
from bot.runs.queue import RUNS, unattended
from bot.store.inbox import notify
from bot.store.pruning import KEPT_DAYS, prune
from bot.values import DAY
from bot.worker import Worker

TIDY_SECONDS = 3600
QUEUED_PER_SLOT = 3  # enough to keep workers busy; each costs a look at the engine every few seconds
CALM_SECONDS = 5  # on a full disk some writes succeed, so one success does not end an outage


async def sweep(worker: Worker, engine: Engine) -> None:
    """Enqueue unfinished runs that have no live lease."""
    db, calm_at = worker.db, math.inf
    next_in_line = partial(unattended, most=QUEUED_PER_SLOT * worker.config.caps.runs_at_once)
    with db.listen(RUNS) as bell:
        while True:
            for run_id, lease, priority, stopped_by in await db.transact(next_in_line):
                if stopped_by:  # ending it takes no slot
                    await worker.continue_run(run_id)
                else:
                    await engine.enqueue(run_id, lease, priority)
            if outage := db.outage:
                db.outage, calm_at = None, time.monotonic() + CALM_SECONDS
                text = f"{outage} Work waits while that lasts, and then goes on by itself."
                await db.transact(partial(notify, key=f"database/{outage.key[:10]}", text=text))
            elif calm_at < time.monotonic():
                await db.transact(catch_up)  # Slack gives up on events that could not be recorded
                calm_at = math.inf
            await bell.wait(1)


async def keep_tidy(worker: Worker, engine: Engine, home: Path) -> None:
    while True:
        await tidy(worker, engine, home, time.time())
        await asyncio.sleep(TIDY_SECONDS)


async def tidy(worker: Worker, engine: Engine, home: Path, now: float) -> None:
    await worker.benches.workspaces.tidy()
    await prune(worker.db, now)
    await worker.db.transact(partial(forget_old_messages, now=now))
    await engine.forget(now - 2 * DAY)
    await asyncio.to_thread(_remove_old_files, home, now - KEPT_DAYS * DAY)


def _remove_old_files(home: Path, cutoff: float) -> None:
    for path in (*home.glob("patches/*"), *home.glob("baselines/*")):
        if path.is_file() and path.stat().st_mtime < cutoff:
            path.unlink(missing_ok=True)
