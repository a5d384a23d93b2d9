"""POST /v1/messages: check the request, ask the script, bill and send the answer."""

import asyncio
import inspect
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import chain, repeat

from aiohttp import web

from bot.playground.model.cache import PromptCache, find_breakpoints
from bot.playground.model.prompt import Prefix, PromptReader
from bot.playground.model.replies import Drop, EarlyClose, Fault, HttpError, Reply, StreamError, say
from bot.playground.model.request import Request
from bot.playground.model.rules import InvalidRequest, check_parameters, require
from bot.playground.model.wire import Answer, compose, event
from bot.playground.server import Json, LocalServer, hang_up

Script = Callable[[Request], Reply | Fault | Awaitable[Reply | Fault]]
MAX_REQUEST_BYTES = 32 * 2**20
BAD_KEY = HttpError(401, "authentication_error", "Invalid API key")


@dataclass(frozen=True)
class Bill:
    model: str
    usage: Json


def in_order(*answers: Reply | Fault) -> Script:
    """One answer a request; the last one repeats."""
    remaining = chain(answers, repeat(answers[-1]))
    return lambda _: next(remaining)


def by_step(*answers: Reply | Fault) -> Script:
    """One answer a step of each conversation, so a retry gets the same one; the last one repeats."""
    return lambda request: answers[min(request.step, len(answers) - 1)]


class ScriptedModel(LocalServer):
    def __init__(
        self, script: Script | None = None, *, context_window: int = 1_000_000, bytes_per_token: float = 4
    ) -> None:
        super().__init__()
        self.script = script or in_order(say("Done."))
        self.context_window = context_window
        self.bytes_per_token = bytes_per_token
        self.api_key = "sk-ant-playground-dummy"
        self.requests: list[Request] = []
        """Those that reached the script."""
        self.rejected: list[str] = []
        self.billed: list[Bill] = []
        self.cache = PromptCache()
        self._reader = PromptReader()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/messages", self._messages), web.get("/v1/models/{id}", self._model)]

    def forget(self) -> None:
        """Drop the record of every conversation so far."""
        self.requests, self.billed, self.cache, self._reader = [], [], PromptCache(), PromptReader()

    def describe(self) -> str:
        recent = map(repr, self.requests[-8:])
        return "\n".join([f"{len(self.requests)} requests, ending with:", *recent, f"rejected: {self.rejected[-5:]}"])

    def _knows(self, http: web.Request) -> bool:
        return http.headers.get("Authorization") == f"Bearer {self.api_key}"

    async def _model(self, http: web.Request) -> web.Response:
        if not self._knows(http):
            return _error(BAD_KEY)
        if not (name := http.match_info["id"]).startswith("claude-"):
            return _error(HttpError(404, "not_found_error", f"model: {name}"))
        return web.json_response({"type": "model", "id": name, "display_name": name})

    async def _messages(self, http: web.Request) -> web.StreamResponse:
        arrived = time.monotonic()
        raw = await http.read()
        if not self._knows(http):
            return _error(BAD_KEY)
        if len(raw) > MAX_REQUEST_BYTES:
            return _error(HttpError(413, "request_too_large", "Request exceeds the maximum size"))
        try:
            body = json.loads(raw)
            prompt = self._accept(body)
        except (InvalidRequest, json.JSONDecodeError) as problem:
            self.rejected.append(str(problem))
            return _error(HttpError(400, "invalid_request_error", str(problem)))
        request = Request(body, len(raw), arrived)
        self.requests.append(request)
        self.changed()
        try:
            return await self._play(http, request, prompt)
        finally:
            request.answered = time.monotonic()

    def _accept(self, body: Json) -> list[Prefix]:
        check_parameters(body)
        prompt = self._reader.read(body)
        find_breakpoints(body, prompt)
        tokens = prompt[-1].tokens(self.bytes_per_token)
        require(tokens <= self.context_window, f"prompt is too long: {tokens} tokens > {self.context_window} maximum")
        return prompt

    async def _play(self, http: web.Request, request: Request, prompt: list[Prefix]) -> web.StreamResponse:
        scripted = self.script(request)
        outcome = await scripted if inspect.isawaitable(scripted) else scripted
        if isinstance(outcome, HttpError):
            return _error(outcome)
        reply = outcome if isinstance(outcome, Reply) else outcome.reply
        if reply is None:
            return hang_up(http)
        usage = self.cache.usage(request.body, prompt, self.bytes_per_token)
        answer = compose(reply, request.body, prompt[-1], usage, self.bytes_per_token)
        self.billed.append(Bill(request.model, answer.usage))
        self.changed()
        if request.body.get("stream"):
            return await _stream(http, answer, reply.delay, outcome)
        await asyncio.sleep(reply.delay)
        return web.json_response(answer.message()) if outcome is reply else hang_up(http)


async def _stream(http: web.Request, answer: Answer, delay: float, outcome: Reply | Fault) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(http)
    await response.write(answer.opening())
    await asyncio.sleep(delay)
    match outcome:
        case Drop():
            await response.write(answer.content())
            hang_up(http)
        case EarlyClose():
            await response.write_eof(answer.content())
        case StreamError(kind, message):
            await response.write_eof(answer.content() + event("error", error={"type": kind, "message": message}))
        case _:
            await response.write_eof(answer.content() + answer.closing())
    return response


def _error(fault: HttpError) -> web.Response:
    error: Json = {"type": fault.type, "message": fault.message}
    if fault.error_code:
        error["details"] = {"error_code": fault.error_code}
    headers = {} if fault.retry_after is None else {"retry-after": f"{fault.retry_after:g}"}
    return web.json_response({"type": "error", "error": error}, status=fault.status, headers=headers)
