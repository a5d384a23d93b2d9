"""GitHub's HTTP side: the token, faults, paging, ETags, job logs and git."""

import asyncio
import base64
import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aiohttp import web

from bot.playground.github.git import serve_git
from bot.playground.github.repo import BOT_LOGIN, Pull, Refused, Repo, account
from bot.playground.github.rest import ENDPOINTS, Ask, Endpoint, Listing
from bot.playground.server import Json, LocalServer, hang_up

REPO = "/repos/{owner}/{name}"
Responder = Callable[[web.Request], Awaitable[web.Response]]


@dataclass
class Call:
    method: str
    path: str
    query: dict[str, str]
    at: float
    """Monotonic."""
    status: int | None = None
    """None while under way, and for a dropped connection."""
    signed: bool = False
    """Whether it had an Authorization header."""


@dataclass(frozen=True)
class Fault:
    method: str
    path_end: str
    status: int
    message: str | None
    retry_after: int | None
    after_effect: bool
    drop: bool

    def response(self) -> web.Response:
        if self.retry_after is None:
            return web.json_response({"message": self.message or "Scripted failure"}, status=self.status)
        body = {"message": self.message or "You have exceeded a secondary rate limit."}
        return web.json_response(body, status=self.status, headers={"retry-after": str(self.retry_after)})


class GitHubApi(LocalServer):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder.resolve()
        self.token = "ghp_playground_dummy"
        self.login = BOT_LOGIN
        self.page_size = 100
        self.refuse_drafts = False
        self.refuse_pushes = False
        self.repos: dict[str, Repo] = {}
        self.calls: list[Call] = []
        self._faults: list[Fault] = []
        # Endpoints run git, so they stay off the event loop; one thread keeps each of them atomic.
        self._thread = ThreadPoolExecutor(1)

    @property
    def api_url(self) -> str:
        return self.url

    @property
    def pulls(self) -> list[Pull]:
        return [pull for repo in self.repos.values() for pull in repo.pulls]

    def fail(
        self,
        method: str,
        path_end: str = "",
        times: int = 1,
        *,
        status: int | None = None,
        message: str | None = None,
        retry_after: int | None = None,
        after_effect: bool = False,
        drop: bool = False,
    ) -> None:
        """Fail the next such requests with a 502 or, given `retry_after`, with the 403 of a secondary limit."""
        status = status or (502 if retry_after is None else 403)
        self._faults += [Fault(method, path_end, status, message, retry_after, after_effect, drop)] * times

    def routes(self) -> list[web.RouteDef]:
        responders: list[tuple[str, str, Responder]] = [
            *(
                (method, REPO + path, partial(self._rest, status, endpoint))
                for method, path, status, endpoint in ENDPOINTS
            ),
            ("GET", "/user", self._user),
            ("GET", REPO + "/actions/jobs/{job}/logs", self._redirect_to_log),
            ("GET", "/logs/{owner}/{name}/{job}", self._log),
            ("*", "/{owner}/{name}.git/{rest:.+}", self._git),
            ("*", "/{rest:.*}", self._not_found),
        ]
        return [web.route(method, path, partial(self._handle, respond)) for method, path, respond in responders]

    def describe(self) -> str:
        pulls = [f"{pull.repo}#{pull.number} {pull.state} from {pull.head}: {pull.title}" for pull in self.pulls]
        calls = [f"{call.method} {call.path}: {call.status}" for call in self.calls[-15:]]
        return "\n".join([f"{len(pulls)} pull requests", *pulls[-10:], *calls])

    async def __aexit__(self, *exception: object) -> None:
        try:
            await super().__aexit__(*exception)
        finally:
            await asyncio.to_thread(self._thread.shutdown)

    async def _handle(self, respond: Responder, request: web.Request) -> web.Response:
        call = Call(request.method, request.path, dict(request.query), time.monotonic())
        call.signed = "Authorization" in request.headers
        self.calls.append(call)
        fault = next((f for f in self._faults if f.method == call.method and call.path.endswith(f.path_end)), None)
        if fault:
            self._faults.remove(fault)
            if fault.after_effect:
                await _or_refusal(respond(request))
            if fault.drop:
                return hang_up(request)
        response = fault.response() if fault else await _or_refusal(respond(request))
        call.status = response.status
        return response

    def _authorize(self, request: web.Request) -> None:
        if request.headers.get("Authorization") not in (f"token {self.token}", f"Bearer {self.token}"):
            raise Refused(401, "Bad credentials")

    def _repo(self, request: web.Request) -> Repo:
        if repo := self.repos.get("{owner}/{name}".format(**request.match_info)):
            return repo
        raise Refused(404, "Not Found")

    async def _rest(self, status: int, endpoint: Endpoint, request: web.Request) -> web.Response:
        self._authorize(request)
        ask = Ask(self._repo(request), request.match_info, request.query, await _body(request), self.refuse_drafts)
        answer = await asyncio.get_running_loop().run_in_executor(self._thread, endpoint, ask)
        body, headers = _page(request, answer, self.page_size) if isinstance(answer, Listing) else (answer, {})
        text = json.dumps(body)
        if request.method == "GET":
            headers["ETag"] = f'W/"{hashlib.sha256(text.encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == headers["ETag"]:
                return web.Response(status=304, headers=headers)
        return web.json_response(text=text, status=status, headers=headers)

    async def _user(self, request: web.Request) -> web.Response:
        self._authorize(request)
        return web.json_response(account(BOT_LOGIN))

    async def _redirect_to_log(self, request: web.Request) -> web.Response:
        self._authorize(request)
        location = f"{self.url}/logs/{self._repo(request).name}/{request.match_info['job']}"
        return web.Response(status=302, headers={"Location": location})

    async def _log(self, request: web.Request) -> web.Response:
        log = self._repo(request).logs.get(request.match_info["job"])
        return await self._not_found(request) if log is None else web.Response(text=log)

    async def _git(self, request: web.Request) -> web.Response:
        if _basic_password(request) != self.token:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        self._repo(request)
        return await serve_git(request, self.folder, self.refuse_pushes)

    async def _not_found(self, _: web.Request) -> web.Response:
        raise Refused(404, "Not Found")


async def _or_refusal(response: Awaitable[web.Response]) -> web.Response:
    try:
        return await response
    except Refused as refusal:
        return web.json_response(refusal.body, status=refusal.status)


async def _body(request: web.Request) -> Json:
    try:
        body = json.loads(await request.read() or "{}")
    except ValueError:
        raise Refused(400, "Problems parsing JSON") from None
    # Labels, alone among the bodies, may come as a bare array.
    return body if isinstance(body, dict) else {"labels": body}


def _basic_password(request: web.Request) -> str | None:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    try:
        return base64.b64decode(encoded).decode().partition(":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None


def _page(request: web.Request, listing: Listing, most: int) -> tuple[Json | list[Json], dict[str, str]]:
    size, number = min(int(request.query.get("per_page", 30)), most), int(request.query.get("page", 1))
    items = listing.items[(number - 1) * size : number * size]
    more = number * size < len(listing.items)
    headers = {"Link": f'<{request.url.update_query(page=number + 1)}>; rel="next"'} if more else {}
    if listing.key:
        return {**(listing.wrapper or {}), "total_count": len(listing.items), listing.key: items}, headers
    return items, headers
