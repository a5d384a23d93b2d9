"""What the stand-ins share: a loopback port, and a way to wait for something to happen."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

Json = dict[str, Any]
T = TypeVar("T")

# A predicate may also look at state that this server does not own, such as a database.
RECHECK_SECONDS = 0.05
MAX_BODY_BYTES = 256 * 2**20


class LocalServer(ABC):
    """An aiohttp server on 127.0.0.1. A crash in a handler or a script is raised in the test, not hidden in a 500."""

    url: str

    def __init__(self) -> None:
        self._change = asyncio.Event()
        self._crash: Exception | None = None

    @abstractmethod
    def routes(self) -> list[web.RouteDef]: ...

    @abstractmethod
    def describe(self) -> str:
        """The recent state, for someone reading a failed test."""

    async def __aenter__(self) -> Self:
        app = web.Application(middlewares=[self._watch], client_max_size=MAX_BODY_BYTES)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        self._raise_crash()

    async def until(self, predicate: Callable[[], T | None], timeout: float = 20) -> T:
        """Wait for the predicate's first truthy value and return it."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + timeout
        while not (value := predicate()):
            self._raise_crash()
            if clock() >= deadline:
                raise TimeoutError(f"{type(self).__name__} waited {timeout} s in vain.\n{self.describe()}")
            with suppress(TimeoutError):
                async with asyncio.timeout(RECHECK_SECONDS):
                    await self._change.wait()
        return value

    def changed(self) -> None:
        self._change.set()
        self._change = asyncio.Event()

    def _raise_crash(self) -> None:
        crash, self._crash = self._crash, None
        if crash:
            raise crash

    @web.middleware
    async def _watch(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except ConnectionError:
            return hang_up(request)
        except Exception as crash:
            self._crash = self._crash or crash
            raise
        finally:
            self.changed()


def hang_up(request: web.Request) -> web.Response:
    """Close the connection without finishing the answer. The response is for aiohttp; nobody receives it."""
    if request.transport:
        request.transport.close()
    return web.Response()
