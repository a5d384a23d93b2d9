"""Socket Mode: envelopes, acks and retries."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from bot.playground.server import Json, hang_up
from bot.tasks import cancel

RETRIES = 3


@dataclass(frozen=True)
class Ack:
    envelope: Json
    payload: Json
    latency: float


@dataclass
class Connection:
    request: web.Request
    socket: web.WebSocketResponse
    silent: bool = False


class Sockets:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.ack_timeout = 3.0
        """Seconds before a retry. Slack itself waits minutes before the later ones."""
        self.open: list[Connection] = []
        self.sent: list[Json] = []
        self.lost: list[Json] = []
        self.acks: list[Ack] = []
        self.deliveries: set[asyncio.Task[None]] = set()
        """Events that are neither acked nor given up."""
        self._changed = changed
        self._waiting: dict[str, asyncio.Future[Json]] = {}

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        connection = Connection(request, web.WebSocketResponse(autoping=False))
        await connection.socket.prepare(request)
        self.open.append(connection)
        try:
            await connection.socket.send_json({"type": "hello", "num_connections": len(self.open)})
            self._changed()
            await self._listen(connection)
        finally:
            self.open = [other for other in self.open if other is not connection]
        return connection.socket

    def publish(self, payload: Json) -> None:
        if not self.open:
            self.lost.append(payload)
            return
        delivery = asyncio.create_task(self._deliver(payload))
        self.deliveries.add(delivery)
        delivery.add_done_callback(self.deliveries.discard)

    async def send(self, kind: str, payload: Json, **extra: object) -> Ack | None:
        """Send one envelope to one of the open sockets. None means that no ack came in time."""
        key, started = str(uuid.uuid4()), time.monotonic()
        envelope = {"type": kind, "envelope_id": key, "payload": payload, **extra}
        envelope["accepts_response_payload"] = kind == "slash_commands"
        self._waiting[key] = answer = asyncio.get_running_loop().create_future()
        try:
            await self._write(envelope)
            ack = Ack(envelope, await asyncio.wait_for(answer, self.ack_timeout), time.monotonic() - started)
        except TimeoutError:
            return None
        finally:
            del self._waiting[key]
        self.acks.append(ack)
        self._changed()
        return ack

    async def refresh(self) -> None:
        for connection in self._retire():
            await connection.socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def drop(self) -> None:
        for connection in self._retire():
            hang_up(connection.request)

    def silence(self) -> None:
        for connection in self._retire():
            connection.silent = True

    async def close(self) -> None:
        self.drop()
        await cancel(*self.deliveries)

    def _retire(self) -> list[Connection]:
        retired, self.open = self.open, []
        return retired

    async def _listen(self, connection: Connection) -> None:
        async for frame in connection.socket:
            if frame.type is WSMsgType.PING and not connection.silent:
                await connection.socket.pong(frame.data)
            elif frame.type is WSMsgType.TEXT:
                ack = frame.json()
                answer = self._waiting.get(ack.get("envelope_id"))
                if answer and not answer.done():
                    answer.set_result(ack.get("payload") or {})

    async def _write(self, envelope: Json) -> None:
        if self.open:
            self.sent.append(envelope)
            with suppress(ConnectionError):
                await self.open[len(self.sent) % len(self.open)].socket.send_json(envelope)

    async def _deliver(self, payload: Json) -> None:
        for attempt in range(RETRIES + 1):
            if await self.send("events_api", payload, retry_attempt=attempt, retry_reason="timeout" if attempt else ""):
                return
        self.lost.append(payload)
