"""Slack's Web API, with its failures sorted into those that pass, those of unknown outcome and those that stay."""

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from bot.errors import LoopbotError, Unavailable, UsageError
from bot.http import open_session, seconds
from bot.slack.messages import Message

SLACK_DOMAINS = ("slack.com", "slack-gov.com")
NEW_TOKEN = "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page, and restart."
DEAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
UNCLEAR = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org"}
REMEDIES = {
    "not_in_channel": "I am not in that channel. Type /invite @{name} there.",
    "channel_not_found": "That channel does not exist, or it is private. If so, type /invite @{name} there.",
    "is_archived": "That channel is archived. Unarchive it, or choose another.",
    "restricted_action": "The workspace's settings forbid it. An admin can let @{name} post there.",
    "messages_tab_disabled": "Direct messages are off. Turn on the Messages Tab on the app's App Home page.",
}
READ_TRIES = 3


class SlackRefused(LoopbotError):
    """Slack answered, and asking again will not change the answer."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class OutcomeUnknown(Unavailable):
    """The call may have taken effect."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retry_after=2)


class RateLimited(Unavailable):
    def __init__(self, method: str, wait: float) -> None:
        super().__init__(f"Slack limits {method} for the next {wait:.0f} s.", retry_after=wait)


class MissingScope(Unavailable):
    def __init__(self, method: str, scope: str) -> None:
        super().__init__(
            f"The Slack app lacks the scope {scope} for {method}. "
            "Add it on the app's OAuth & Permissions page, and reinstall the app.",
            needs_operator=True,
        )
        self.scope = scope


@dataclass(frozen=True)
class Identity:
    user: str
    bot: str
    team: str
    enterprise: str | None
    url: str
    name: str
    scopes: frozenset[str]

    def wrote(self, message: Message) -> bool:
        return message.user == self.user or message.bot_id == self.bot


class Slack:
    web: AsyncWebClient
    http: aiohttp.ClientSession
    me: Identity

    def __init__(self, token: str, api_url: str) -> None:
        self._token = token
        self._url = URL(api_url)
        self._rests: dict[str, float] = {}
        self._name = "loopbot"

    async def __aenter__(self) -> Self:
        self.http = open_session(self._url)
        # The SDK's own handler repeats a post whose connection dropped, which doubles it.
        self.web = AsyncWebClient(self._token, str(self._url), session=self.http, retry_handlers=[])
        self.web.proxy = None  # the session has it, and minds NO_PROXY
        try:
            self.me = await self._identify()
        except BaseException:
            await self.http.close()
            raise
        self._name = self.me.name
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http.close()

    async def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Call once. Arguments that are None are left out."""
        return _body(await self._request(method, arguments))

    async def read(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Call a method that changes nothing, waiting out rate limits and brief failures."""
        failures = 0
        while True:
            try:
                return await self.call(method, **arguments)
            except RateLimited as limit:
                await asyncio.sleep(max(limit.retry_after, 0.05))
            except OutcomeUnknown:
                failures += 1
                if failures == READ_TRIES:
                    raise
                await asyncio.sleep(0.2 * failures)

    def permalink(self, channel: str, ts: str, thread_ts: str | None = None) -> str:
        link = f"{self.me.url.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"
        return f"{link}?thread_ts={thread_ts}&cid={channel}" if thread_ts and thread_ts != ts else link

    def owns(self, address: str | URL) -> bool:
        """Whether the address is Slack's, so that it may be given the token or our words."""
        try:
            url = URL(address)
            if (url.scheme, url.host, url.port) == (self._url.scheme, self._url.host, self._url.port):
                return True
        except ValueError:
            return False
        return url.scheme == "https" and any(f".{url.host}".endswith(f".{domain}") for domain in SLACK_DOMAINS)

    async def _identify(self) -> Identity:
        try:
            response = await self._request("auth.test", {})
        except (SlackRefused, Unavailable) as error:
            if isinstance(error, Unavailable) and not error.needs_operator:
                raise
            raise UsageError(f"Slack does not accept SLACK_BOT_TOKEN. {NEW_TOKEN}") from None
        found = _body(response)
        if not found.get("bot_id"):
            raise UsageError(f"SLACK_BOT_TOKEN is not a bot's token. {NEW_TOKEN}")
        return Identity(
            user=found["user_id"],
            bot=found["bot_id"],
            team=found["team_id"],
            enterprise=found.get("enterprise_id") or None,
            url=found.get("url") or "https://slack.com/",
            name=found.get("user") or self._name,
            scopes=frozenset(response.headers.get("x-oauth-scopes", "").replace(",", " ").split()),
        )

    async def _request(self, method: str, arguments: dict[str, Any]) -> AsyncSlackResponse:
        if (wait := self._rests.get(method, 0) - time.monotonic()) > 0:
            raise RateLimited(method, wait)
        # Every method takes a form; only some take JSON.
        form = {name: _field(value) for name, value in arguments.items() if value is not None}
        try:
            return await self.web.api_call(method, data=form)
        except SlackApiError as error:
            if not isinstance(response := error.response, AsyncSlackResponse):
                raise OutcomeUnknown(f"Slack's answer to {method} was not JSON.") from None
            raise self._failure(method, response.status_code, response.headers, _body(response)) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise Unavailable(
                f"Slack cannot be reached at {self._url.origin()}. Check the network and SLACK_API_URL.", retry_after=2
            ) from None
        # The SDK raises AttributeError on an answer in plain text.
        except (aiohttp.ClientError, TimeoutError, AttributeError) as error:
            raise OutcomeUnknown(f"Slack gave no usable answer to {method} ({type(error).__name__}).") from None

    def _failure(self, method: str, status: int, headers: Mapping[str, str], body: dict[str, Any]) -> LoopbotError:
        code = str(body.get("error") or "")
        if status == 429 or code in ("ratelimited", "rate_limited"):
            wait = seconds(headers.get("Retry-After"), 5)
            self._rests[method] = time.monotonic() + wait
            return RateLimited(method, wait)
        if status >= 500 or code in UNCLEAR:
            return OutcomeUnknown(f"Slack failed on {method} ({code or f'HTTP {status}'}).")
        if not code:
            return OutcomeUnknown(f"The answer to {method} (HTTP {status}) is not Slack's. Check SLACK_API_URL.")
        if code in DEAD_TOKEN:
            return Unavailable(f"Slack no longer accepts SLACK_BOT_TOKEN ({code}). {NEW_TOKEN}", needs_operator=True)
        if code == "missing_scope":
            return MissingScope(method, str(body.get("needed") or "that it needs"))
        remedy = REMEDIES.get(code, "").format(name=self._name)
        return SlackRefused(code, f"Slack refused {method} ({code}). {remedy}".strip())


def _field(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()


def _body(response: AsyncSlackResponse) -> dict[str, Any]:
    return response.data if isinstance(response.data, dict) else {}
