"""DBOS sees to it that somebody works on each run. It keeps no state of ours: a workflow only says "continue run N"."""

import asyncio
import contextlib
import logging
import sqlite3
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Self

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from bot.errors import UsageError
from bot.tasks import cancel

log = logging.getLogger(__name__)

QUEUE = "runs"
ASK_AGAIN_SECONDS = 15


class Engine:
    def __init__(self, url: URL, slots: int, continue_run: Callable[[int], Awaitable[None]]) -> None:
        self._url, self._slots, self._continue_run = url, slots, continue_run
        self._working: set[asyncio.Task[None]] = set()
        self._asked: dict[tuple[int, int], float] = {}
        self._closing = False

    async def __aenter__(self) -> Self:
        url = self._url
        if url.drivername == "sqlite":
            # A file of its own, since one of our open transactions would stall the engine.
            url = url.set(database=f"{url.database}.engine")
            with contextlib.closing(sqlite3.connect(str(url.database))) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
        DBOS(
            config={
                "name": "loopbot",
                "system_database_url": url.render_as_string(hide_password=False),
                "application_version": "1",
                # Leases, not the engine's recovery, bring back a dead worker's runs.
                "executor_id": uuid.uuid4().hex,
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_pool_size": 5,
                "sys_db_idle_transaction_timeout_sec": 10,
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": 0.1,  # stopping waits out one such sleep
                "log_level": "CRITICAL",
            }
        )

        @DBOS.workflow(name="continue_run")
        async def workflow(run_id: int) -> None:
            await self._work(run_id)

        self._workflow = workflow
        try:
            DBOS.launch()
        except DatabaseError as error:
            await self.__aexit__()
            raise UsageError(
                f"The queue of runs cannot be set up in {url}: {str(error.orig).strip()}. "
                "The user in LOOPBOT_DATABASE_URL should own the database."
            ) from None
        await DBOS.register_queue_async(QUEUE, worker_concurrency=self._slots, polling_interval_sec=0.5)
        return self

    async def __aexit__(self, *_: object) -> None:
        """Interrupts the runs under way. Their journals hold all that is needed to go on."""
        self._closing = True
        await cancel(*self._working)
        DBOS.destroy(destroy_registry=True)
        # DBOS took over the loop's default executor, and has just shut it down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())

    async def enqueue(self, run_id: int, lease: int, priority: int) -> None:
        """Asking again before the run has been claimed does nothing."""
        now = time.monotonic()
        self._asked = {key: at for key, at in self._asked.items() if at > now - ASK_AGAIN_SECONDS}
        if self._asked.setdefault((run_id, lease), now) != now:
            return
        key = f"{run_id}/{lease}"
        with SetEnqueueOptions(deduplication_id=key, duplication_policy="return-existing", priority=priority):
            handle = await DBOS.enqueue_workflow_async(QUEUE, self._workflow, run_id)
        DBOS.wake_queue(QUEUE)
        status = await handle.get_status()
        if status.status == "PENDING" and (status.dequeued_at or 0) < (time.time() - ASK_AGAIN_SECONDS) * 1000:
            # A worker took it from the queue and died before it claimed the run.
            await DBOS.cancel_workflow_async(status.workflow_id)
            self._asked.pop((run_id, lease), None)

    async def forget(self, before: float) -> None:
        """Delete the history of workflows made before then. One that is still needed is enqueued again."""
        moment = datetime.fromtimestamp(before, UTC).isoformat()
        while old := await DBOS.list_workflows_async(end_time=moment, limit=500, load_input=False, load_output=False):
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in old])

    async def _work(self, run_id: int) -> None:
        if self._closing:
            return
        task = asyncio.ensure_future(self._continue_run(run_id))
        self._working.add(task)
        await asyncio.wait([task])
        self._working.discard(task)
        DBOS.wake_queue(QUEUE)
        if not task.cancelled() and (error := task.exception()):
            log.error("run %s was interrupted, and will be taken up again: %r", run_id, error)
