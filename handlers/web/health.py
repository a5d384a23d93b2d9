"""Keeps the bot's services running, and says at /healthz whether they are."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from sqlmodel import Session

from bot.errors import LoopbotError, Unavailable
from bot.routines.due import ready_loops
from bot.store.database import Database

log = logging.getLogger(__name__)

RESTART_SECONDS = 2
LATE_SECONDS = 120  # a tick that nothing holds back, yet is this late, means that the clock has stopped


class Health:
    def __init__(self, db: Database) -> None:
        self.socket: Callable[[], Awaitable[bool]] | None = None
        self._db = db
        self._failed: dict[str, float] = {}

    def route(self) -> web.RouteDef:
        return web.get("/healthz", self._report)

    async def keep_running(self, name: str, service: Callable[[], Awaitable[None]]) -> None:
        """Services keep their state in the database, so one that fails can simply start again."""
        while True:
            try:
                await service()
            except Exception as error:
                if not self._failing(name):
                    log.error(
                        "%s failed, and starts again: %s", name, error, exc_info=not isinstance(error, LoopbotError)
                    )
                self._failed[name] = time.monotonic()
            await asyncio.sleep(RESTART_SECONDS)

    def _failing(self, name: str) -> bool:
        return name in self._failed and time.monotonic() < self._failed[name] + 5 * RESTART_SECONDS

    async def _report(self, _: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(3):
                late = await self._db.read(_overdue_ticks)
            checks = {"database": True, "clock": not late and not self._failing("clock")}
        except (Unavailable, TimeoutError):
            checks = {"database": False, "clock": False}
        if self.socket:
            checks["socket"] = await self.socket()
        checks["services"] = not any(map(self._failing, self._failed))
        healthy = all(checks.values())
        return web.json_response({"ok": healthy, **checks}, status=200 if healthy else 503)


def _overdue_ticks(session: Session) -> bool:
    return bool(ready_loops(session, time.time() - LATE_SECONDS))
