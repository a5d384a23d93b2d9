"""DBOS sees to it that somebody works on each run. It keeps no state of ours: a workflow only says "continue run N"."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions

log = logging.getLogger(__name__)

QUEUE = "runs"
ASK_AGAIN_SECONDS = 15


class Engine:
    def __init__(self, file: Path, slots: int, continue_run: Callable[[int], Awaitable[None]]) -> None:
        self._file, self._slots, self._continue_run = file, slots, continue_run
        self._working: set[asyncio.Task[None]] = set()
        self._asked: dict[tuple[int, int], float] = {}
        self._closing = False

    async def __aenter__(self) -> Self:
        # A file of its own, since one of our open transactions would stall the engine.
        with contextlib.closing(sqlite3.connect(self._file)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
        DBOS(
            config={
                "name": "loopbot",
                "system_database_url": f"sqlite:///{self._file}",
                "application_version": "1",
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name="continue_run")
        async def workflow(run_id: int) -> None:
            await self._work(run_id)

        self._workflow = workflow
        DBOS.launch()
        await DBOS.register_queue_async(QUEUE, worker_concurrency=self._slots, polling_interval_sec=0.5)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.drain()
        DBOS.destroy(destroy_registry=True)
        # DBOS took over the loop's default executor, and has just shut it down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())

    async def enqueue(self, run_id: int, lease: int, priority: int) -> None:
        """Asking again before the run has been claimed does nothing."""
        now = time.monotonic()
        self._asked = {key: at for key, at in self._asked.items() if at > now - ASK_AGAIN_SECONDS}
        if self._asked.setdefault((run_id, lease), now) != now:
            return
        options = SetEnqueueOptions(
            deduplication_id=f"{run_id}/{lease}", duplication_policy="return-existing", priority=priority
        )
        with options:
            await DBOS.enqueue_workflow_async(QUEUE, self._workflow, run_id)
        DBOS.wake_queue(QUEUE)

    async def drain(self) -> None:
        """Interrupt the runs under way. Their journals hold all that is needed to go on."""
        self._closing = True
        for task in self._working:
            task.cancel()
        await asyncio.gather(*self._working, return_exceptions=True)

    async def _work(self, run_id: int) -> None:
        if self._closing:
            return
        task = asyncio.ensure_future(self._continue_run(run_id))
        self._working.add(task)
        await asyncio.wait([task])
        self._working.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("run %s was interrupted, and will be taken up again: %r", run_id, error)
