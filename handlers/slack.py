"""Slack's way in. Everything is written to the inbox before it is acknowledged; nothing else happens here."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from aiohttp import ClientError, web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.context.ack.async_ack import AsyncAck
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from sqlmodel import Session

from bot.errors import Unavailable, UsageError
from bot.loops.proactive import catch_up, receive_messages
from bot.settings import WHERE_TO_GET
from bot.slack.client import Identity, Slack
from bot.slack.messages import Edit, read_change, read_message
from bot.store.database import Database
from bot.store.inbox import receive
from bot.store.tables import Json
from handlers.web.server import SLACK_PATH

log = logging.getLogger(__name__)

EVENTS = ("message", "app_mention")
HOME_OPENED = "app_home_opened"
CONNECT_SECONDS = 20
PING_SECONDS = 10  # after four without an answer, the socket is replaced


def build_app(db: Database, slack: Slack, signing_secret: str = "") -> AsyncApp:
    """With no signing secret it is for the socket, which is Slack's proof of who it is."""

    async def to_inbox(body: Json, next: Callable[[], Awaitable[None]]) -> None:
        # If this raises, Slack gets no acknowledgement and sends it again.
        await db.transact(lambda session: _record(session, body, slack.me))
        await next()

    async def authorize() -> AuthorizeResult:
        me = slack.me
        return AuthorizeResult(enterprise_id=me.enterprise, team_id=me.team, bot_user_id=me.user, bot_id=me.bot)

    async def acknowledge(ack: AsyncAck) -> None:
        await ack()

    app = AsyncApp(
        name="loopbot",  # or Bolt reads the source of every caller to find one
        authorize=authorize,
        before_authorize=to_inbox,
        process_before_response=True,
        signing_secret=signing_secret,
        request_verification_enabled=bool(signing_secret),
        logger=logging.getLogger("slack_bolt"),
    )
    for register in (app.event, app.command, app.action):
        register(re.compile(".*"))(acknowledge)
    return app


def http_route(db: Database, slack: Slack, signing_secret: str) -> web.RouteDef:
    """Bolt checks the signature and its age. A retry or a replay has a key that the inbox already knows."""
    app = build_app(db, slack, signing_secret)

    async def handle(request: web.Request) -> web.Response:
        try:
            incoming = await to_bolt_request(request)
            return await to_aiohttp_response(await app.async_dispatch(incoming))
        except ValueError:
            raise web.HTTPBadRequest from None

    return web.post(SLACK_PATH, handle)


class _Socket(AsyncSocketModeHandler):
    """Lets what is being recorded be acknowledged before the socket closes."""

    def __init__(self, app: AsyncApp, app_token: str, web_client: AsyncWebClient, ping_seconds: float) -> None:
        super().__init__(app, app_token, web_client=web_client, ping_interval=ping_seconds)
        self._in_hand: set[asyncio.Task[None]] = set()

    async def handle(self, client: Any, req: Any) -> None:
        task = asyncio.create_task(super().handle(client, req))
        self._in_hand.add(task)
        task.add_done_callback(self._in_hand.discard)
        await task

    async def finish(self) -> None:
        self.client.socket_mode_request_listeners.clear()
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=2)
        await self.client.close()  # type: ignore[no-untyped-call]


@contextlib.asynccontextmanager
async def socket_mode(
    db: Database, slack: Slack, app_token: str, ping_seconds: float = PING_SECONDS
) -> AsyncIterator[AsyncSocketModeHandler]:
    async def on_frame(_client: object, frame: Json, _raw: object) -> None:
        if frame.get("type") == "hello":
            await db.transact(catch_up)

    handler = _Socket(build_app(db, slack), app_token, slack.web, ping_seconds)
    handler.client.message_listeners.append(on_frame)
    try:
        handler.client.wss_uri = await socket_address(slack, app_token)
        with _socket_errors():
            async with asyncio.timeout(CONNECT_SECONDS):
                await handler.client.connect()  # type: ignore[no-untyped-call]
        yield handler
    finally:
        await handler.finish()


async def socket_address(slack: Slack, app_token: str) -> str:
    """Left to itself, the SDK tries a bad token for ever."""
    with _socket_errors():
        async with asyncio.timeout(CONNECT_SECONDS):
            return str((await slack.web.apps_connections_open(app_token=app_token))["url"])


@contextlib.contextmanager
def _socket_errors() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        if (code := error.response.get("error")) and code != "ratelimited":
            raise UsageError(
                f"Slack does not accept SLACK_APP_TOKEN ({code}). {WHERE_TO_GET['SLACK_APP_TOKEN']} "
                "Socket Mode must be on."
            ) from None
        raise Unavailable("Slack is failing, and opened no socket. Try again in a minute.") from None
    except (TimeoutError, OSError, ClientError):
        raise Unavailable("No socket to Slack could be opened. Check that the network allows WebSockets.") from None


def _record(session: Session, body: Json, me: Identity) -> None:
    if "event" in body:
        _record_event(session, body["event"], me)
        if (body["event"].get("type"), body["event"].get("tab")) == (HOME_OPENED, "home"):
            _record_home(session, body["event_id"], body["event"]["user"])
    elif "command" in body:
        text = f"{body['command']} {body.get('text', '')}"
        _record_command(session, body["trigger_id"], body["user_id"], body["channel_id"], None, text, body)
    elif body.get("type") == "block_actions" and (text := body["actions"][0].get("value")):
        user, container = body["user"]["id"], body.get("container", {})
        channel = container.get("channel_id") or body.get("channel", {}).get("id") or user
        thread_ts = container.get("thread_ts") or body.get("message", {}).get("thread_ts")
        _record_command(session, body["trigger_id"], user, channel, thread_ts, text, body)
        if body.get("view", {}).get("type") == "home":
            _record_home(session, body["trigger_id"], user)


def _record_event(session: Session, event: Json, me: Identity) -> None:
    if event.get("type") not in EVENTS:
        return
    if (message := read_message(event)) and not me.wrote(message):
        receive_messages(session, [message])
    elif change := read_change(event):
        subject = change.message if isinstance(change, Edit) else change
        if not subject.thread_ts and not (isinstance(change, Edit) and me.wrote(change.message)):
            lane = f"{subject.channel}/{subject.ts}"
            receive(session, "change", f"{lane}/{event.get('ts')}", change.model_dump(), lane=lane)


def _record_home(session: Session, key: str, user: str) -> None:
    """In the lane of the person's commands, so that the view shows what their click did."""
    receive(session, "home", key, {"user": user}, lane=f"person:{user}")


def _record_command(
    session: Session, key: str, user: str, channel: str, thread_ts: str | None, text: str, body: Json
) -> None:
    sent = {"user": user, "channel": channel, "thread_ts": thread_ts, "text": text}
    receive(session, "command", key, sent | {"response_url": body.get("response_url")}, lane=f"person:{user}")
