"""Slack's HTTP side: tokens, scopes, faults, files and response URLs."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from bot.playground.server import Json, hang_up
from bot.playground.slack import reading, writing
from bot.playground.slack.arguments import Refused, read_arguments, require
from bot.playground.slack.workspace import Workspace

CONNECT = "apps.connections.open"
RESPONSE_USES = 5
RESPONSE_SECONDS = 30 * 60
# A scope of None: the method needs none, or one that depends on the kind of channel.
METHODS: dict[str, tuple[Callable[[Workspace, Json], Json], str | None]] = {
    CONNECT: (lambda slack, _: {"url": f"ws{slack.url.removeprefix('http')}/socket"}, None),
    "auth.test": (reading.auth_test, None),
    "chat.getPermalink": (reading.permalink, None),
    "chat.postEphemeral": (writing.post_ephemeral, "chat:write"),
    "chat.postMessage": (writing.post_message, "chat:write"),
    "chat.update": (writing.update, "chat:write"),
    "conversations.history": (reading.history, None),
    "conversations.info": (reading.channel_info, None),
    "conversations.list": (reading.list_channels, None),
    "conversations.members": (reading.channel_members, None),
    "conversations.open": (writing.open_conversation, "im:write"),
    "conversations.replies": (reading.replies, None),
    "files.completeUploadExternal": (writing.complete_upload, "files:write"),
    "files.getUploadURLExternal": (writing.start_upload, "files:write"),
    "files.info": (reading.file_info, "files:read"),
    "reactions.add": (writing.add_reaction, "reactions:write"),
    "usergroups.list": (reading.list_groups, "usergroups:read"),
    "usergroups.users.list": (reading.group_members, "usergroups:read"),
    "users.info": (reading.user_info, "users:read"),
    "users.list": (reading.list_users, "users:read"),
    "views.publish": (writing.publish_view, None),
}


@dataclass
class Call:
    method: str
    args: Json
    at: float
    """Monotonic."""
    error: str | None = None


@dataclass(frozen=True)
class Fault:
    error: str | None
    status: int
    retry_after: int
    after_effect: bool
    drop: bool

    def response(self, request: web.Request) -> web.Response:
        if self.drop:
            return hang_up(request)
        if self.status == 429:
            headers = {"Retry-After": str(self.retry_after)}
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)
        if self.status >= 500:
            return web.Response(status=self.status, text="<html>Server error</html>", content_type="text/html")
        return web.json_response({"ok": False, "error": self.error or "internal_error"}, status=self.status)


@dataclass
class Origin:
    """The command or click that a response URL answers. `ts` is the message whose button was clicked."""

    channel: str
    user: str
    ts: str | None
    issued: float
    uses: int = 0


class SlackApi(Workspace):
    def __init__(self) -> None:
        super().__init__()
        self.bot_token, self.app_token = "xoxb-playground-dummy", "xapp-playground-dummy"
        self.calls: list[Call] = []
        self._faults: defaultdict[str, deque[Fault]] = defaultdict(deque)
        self._origins: dict[str, Origin] = {}

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/"

    def fail(
        self,
        method: str,
        times: int = 1,
        *,
        error: str | None = None,
        status: int = 200,
        retry_after: int = 1,
        after_effect: bool = False,
        drop: bool = False,
    ) -> None:
        """Make the next calls of a method fail. With `after_effect` the call works and only its answer fails."""
        if method not in METHODS:
            raise ValueError(f"The local Slack has no method {method}")
        self._faults[method] += [Fault(error, status, retry_after, after_effect, drop)] * times

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._call),
            web.get("/socket", self.sockets.serve),
            web.get("/files/{file}/{name}", self._download),
            web.post("/upload/{file}", self._upload),
            web.post("/respond/{key}", self._respond),
        ]

    async def __aexit__(self, *exception: object) -> None:
        await self.sockets.close()
        await super().__aexit__(*exception)

    def _response_url(self, channel: str, user: str, ts: str | None = None) -> str:
        key = self.new_id("R")
        self._origins[key] = Origin(channel, user, ts, time.time())
        return f"{self.url}/respond/{key}"

    def _record(self, method: str, args: Json) -> Call:
        self.calls.append(Call(method, args, time.monotonic()))
        return self.calls[-1]

    async def _call(self, request: web.Request) -> web.Response:
        call = self._record(request.match_info["method"], await read_arguments(request))
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or call.args.get("token")
        if not self._faults[call.method]:
            return self._answer(call, token)
        fault = self._faults[call.method].popleft()
        if fault.after_effect:
            self._answer(call, token)
        call.error = fault.error or ("dropped" if fault.drop else f"HTTP {fault.status}")
        return fault.response(request)

    def _answer(self, call: Call, token: str | None) -> web.Response:
        try:
            body = {"ok": True} | self._perform(call, token)
        except Refused as refusal:
            call.error, body = str(refusal), refusal.body
        return web.json_response(body, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    def _perform(self, call: Call, token: str | None) -> Json:
        require(call.method in METHODS, "unknown_method")
        require(token, "not_authed")
        require(token in (self.bot_token, self.app_token), "invalid_auth")
        require((token == self.app_token) == (call.method == CONNECT), "not_allowed_token_type")
        method, scope = METHODS[call.method]
        if scope:
            self.need_scope(scope)
        return method(self, call.args)

    async def _download(self, request: web.Request) -> web.Response:
        self._record("download", dict(request.match_info))
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}" or "files:read" not in self.scopes:
            return web.Response(text="<!DOCTYPE html><html>Sign in to Slack</html>", content_type="text/html")
        if not (file := self.files.get(request.match_info["file"])):
            raise web.HTTPNotFound
        return web.Response(body=file.content, content_type=file.info["mimetype"])

    async def _upload(self, request: web.Request) -> web.Response:
        file, content = self.files.get(request.match_info["file"]), await request.read()
        if not file or len(content) != file.info["size"]:
            raise web.HTTPBadRequest
        file.content = content
        return web.Response(text=f"OK - {len(content)}")

    async def _respond(self, request: web.Request) -> web.Response:
        call = self._record("response_url", await read_arguments(request))
        if not (origin := self._origins.get(request.match_info["key"])):
            raise web.HTTPNotFound
        origin.uses += 1
        try:
            require(origin.uses <= RESPONSE_USES, "used_url")
            require(time.time() - origin.issued <= RESPONSE_SECONDS, "expired_url")
            self._apply_response(origin, call.args)
        except Refused as refusal:
            call.error = str(refusal)
            return web.json_response(refusal.body, status=404 if call.error.endswith("_url") else 400)
        return web.json_response({"ok": True})

    def _apply_response(self, origin: Origin, args: Json) -> None:
        # An answer to a click replaces the clicked message unless it says otherwise.
        if origin.ts and args.get("replace_original", True):
            self._replace(origin, origin.ts, writing.content_of(args))
        else:
            self._show_response(origin.channel, origin.user, args)

    def _show_response(self, channel: str, user: str, args: Json) -> Json:
        if args.get("response_type") == "in_channel":
            return writing.post_as_bot(self, self.channels[channel], writing.content_of(args), args)
        return writing.whisper(self, channel, user, args)

    def _replace(self, origin: Origin, ts: str, content: Json) -> None:
        channel = self.channels[origin.channel]
        if ts in channel.messages:
            writing.revise_as_bot(self, channel, ts, content)
        else:
            self.ephemerals[:] = [message for message in self.ephemerals if message["ts"] != ts]
            writing.whisper(self, origin.channel, origin.user, content)["ts"] = ts
