"""Reading a channel or a thread, however small Slack's pages are and however long it makes us wait."""

from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

from bot.errors import Unavailable
from bot.slack.client import Slack, SlackRefused
from bot.slack.messages import Message, read_message, timestamp
from bot.slack.plain import objects
from bot.store.tables import Json

PAGE = 200


async def history(slack: Slack, channel: str, oldest: str, latest: str) -> AsyncIterator[list[Message]]:
    """The messages strictly between the bounds. The newest page comes first; each page is sorted oldest first."""
    async for page in pages(slack, channel, None, oldest, latest):
        if messages := _read(page, channel):
            yield messages


async def replies(slack: Slack, channel: str, thread_ts: str, oldest: str | None = None) -> list[Message]:
    """A thread, oldest first: all of it with its parent, or the replies after `oldest`. A deleted one is empty."""
    found: dict[str, Message] = {}
    async for page in pages(slack, channel, thread_ts, oldest, None):
        found |= {message.ts: message for message in _read(page, channel)}
    if oldest is not None:
        found.pop(thread_ts, None)
    return sorted(found.values(), key=lambda message: Decimal(message.ts))


async def pages(
    slack: Slack, channel: str, thread_ts: str | None, oldest: str | None, latest: str | None, **options: Any
) -> AsyncIterator[list[Json]]:
    """Slack's own items, from the thread if there is one, else from the channel."""
    method = "conversations.replies" if thread_ts else "conversations.history"
    options |= {"channel": channel, "ts": thread_ts, "limit": PAGE}
    windows = [(_bound(oldest), _bound(latest))]
    while windows:
        after, before = windows.pop()
        cursor = None
        span: list[str] = []  # the first and the last ts that this window has given
        while True:
            try:
                answer = await slack.read(method, oldest=after, latest=before, cursor=cursor, **options)
            except SlackRefused as refusal:
                if refusal.code == "thread_not_found":
                    return
                if refusal.code != "invalid_cursor":
                    raise
                if not span:
                    raise Unavailable("Slack lost its place in the history.", retry_after=5) from None
                # What is left lies on one side of the span, and which side depends on the method and its bounds.
                windows += [(span[-1], before), (after, span[0])]
                break
            page = [item for item in objects(answer.get("messages")) if _between(item, after, before)]
            stamps = sorted(span + [item["ts"] for item in page if item["ts"] != thread_ts], key=Decimal)
            span = stamps[:1] + stamps[-1:]
            yield page
            if not (cursor := next_cursor(answer)):
                break


def next_cursor(answer: Json) -> str | None:
    return (answer.get("response_metadata") or {}).get("next_cursor") or None


def _bound(ts: str | None) -> str | None:
    """Slack takes six decimals at most, and a clock gives more."""
    return f"{Decimal(ts):.6f}" if ts else None


def _between(item: Json, after: str | None, before: str | None) -> bool:
    ts = timestamp(item.get("ts"))
    return ts is not None and Decimal(after or 0) < Decimal(ts) < Decimal(before or "Infinity")


def _read(page: list[Json], channel: str) -> list[Message]:
    messages = {message.ts: message for item in page if (message := read_message(item, channel))}
    return sorted(messages.values(), key=lambda message: Decimal(message.ts))
