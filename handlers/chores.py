"""What a running bot does for itself: finding work for the engine, telling of outages, and clearing up."""

import asyncio
import logging
import time
from functools import partial
from pathlib import Path

from bot.engine import Engine
from bot.runs.queue import RUNS, unattended
from bot.store.inbox import notify
from bot.store.pruning import DAY, KEPT_DAYS, prune
from bot.worker import Worker

log = logging.getLogger(__name__)

TIDY_SECONDS = 3600


async def sweep(worker: Worker, engine: Engine) -> None:
    """Enqueue unfinished runs that have no live lease."""
    db = worker.db
    with db.listen(RUNS) as bell:
        while True:
            for run_id, lease, priority, stopped_by in await db.transact(unattended):
                if stopped_by:  # ending it takes no slot
                    await worker.continue_run(run_id)
                else:
                    await engine.enqueue(run_id, lease, priority)
            if outage := db.outage:
                db.outage = None
                text = f"{outage} It works again, and the work that waited goes on."
                await db.transact(partial(notify, key=f"database/{outage.key[:10]}", text=text))
            await bell.wait(1)


async def keep_tidy(worker: Worker, engine: Engine, home: Path) -> None:
    while True:
        await tidy(worker, engine, home, time.time())
        await asyncio.sleep(TIDY_SECONDS)


async def tidy(worker: Worker, engine: Engine, home: Path, now: float) -> None:
    await worker.benches.workspaces.tidy()
    while await worker.db.transact(partial(prune, now=now)):
        pass
    await engine.forget(now - 2 * DAY)
    await asyncio.to_thread(_remove_old_files, home, now - KEPT_DAYS * DAY)


def _remove_old_files(home: Path, cutoff: float) -> None:
    for path in (*home.glob("patches/*"), *home.glob("baselines/*")):
        if path.is_file() and path.stat().st_mtime < cutoff:
            path.unlink(missing_ok=True)
