"""Slack's events and history items, read into messages, edits and deletions."""

import re
from typing import Any

from pydantic import BaseModel

from bot.slack.plain import Reader, lines, objects, says, string, unsaid
from bot.store.tables import Json

SPOKEN = ("", "bot_message", "file_share", "file_comment", "me_message", "thread_broadcast", "reply_broadcast")
UNFURL_MARKS = ("from_url", "original_url", "app_unfurl_url")
TIMESTAMP = re.compile(r"[0-9]+\.[0-9]+")


class File(BaseModel):
    id: str
    name: str
    size: int = 0
    url: str | None = None  # a Slack Connect stub has none, nor has a file that lives elsewhere


class Message(BaseModel):
    channel: str
    ts: str
    thread_ts: str | None = None  # None unless it is a reply
    user: str | None = None
    bot_id: str | None = None
    text: str  # everything a reader sees
    raw: str = ""  # Slack's own `text`, with its tokens and entities
    mentions: list[str] = []
    files: list[File] = []
    direct: bool = False
    latest_reply: str | None = None

    @property
    def root(self) -> str:
        return self.thread_ts or self.ts


class Edit(BaseModel):
    message: Message  # as it now stands
    at: str  # tells one edit of a message from the next


class Deletion(BaseModel):
    channel: str
    ts: str
    thread_ts: str | None = None


def read_message(raw: Json, channel: str | None = None) -> Message | None:
    """A `message` or `app_mention` event, or an item of history. None when nobody said anything."""
    raw = _object(raw)
    channel, ts = channel or string(raw.get("channel")), timestamp(raw.get("ts"))
    spoken = raw.get("type", "message") in ("message", "app_mention") and (raw.get("subtype") or "") in SPOKEN
    if not (channel and ts and spoken):
        return None
    text, mentions = _words(raw)
    if not text:
        return None
    return Message(
        channel=channel,
        ts=ts,
        thread_ts=_parent(raw, ts),
        user=string(raw.get("user") or _object(raw.get("comment")).get("user")) or None,
        bot_id=string(raw.get("bot_id")) or None,
        text=text,
        raw=string(raw.get("text")),
        mentions=mentions,
        files=_files(raw),
        direct=raw.get("channel_type") == "im" or channel.startswith("D"),
        latest_reply=timestamp(raw.get("latest_reply")),
    )


def read_change(event: Json) -> Edit | Deletion | None:
    """Slack also reports unfurls and new replies as changes; those give None."""
    event = _object(event)
    channel, subtype = string(event.get("channel")), event.get("subtype")
    now, before = _object(event.get("message")), _object(event.get("previous_message"))
    ts = timestamp(event.get("deleted_ts") or now.get("ts") or before.get("ts"))
    if not (channel and ts and subtype in ("message_changed", "message_deleted")):
        return None
    if subtype == "message_deleted" or now.get("subtype") == "tombstone":
        return Deletion(channel=channel, ts=ts, thread_ts=_parent(before, ts))
    changed = _own_words(now) != _own_words(before) if before else bool(now.get("edited"))
    message = read_message(now | {"ts": ts}, channel) if changed else None
    return Edit(message=message, at=timestamp(event.get("ts")) or ts) if message else None


def read_file(raw: Json) -> File:
    elsewhere = raw.get("is_external") or raw.get("file_access") == "check_file_info"
    return File(
        id=string(raw.get("id")),
        name=string(raw.get("name") or raw.get("title") or raw.get("id")) or "unnamed",
        size=size if isinstance(size := raw.get("size"), int) else 0,
        url=None if elsewhere else string(raw.get("url_private")) or None,
    )


def timestamp(value: Any) -> str | None:
    return value if isinstance(value, str) and TIMESTAMP.fullmatch(value) else None


def _words(raw: Json) -> tuple[str, list[str]]:
    reader = Reader()
    text = reader.mrkdwn(raw.get("text"))
    blocks = reader.block(raw.get("blocks"))
    # `text` mostly repeats the blocks, rich text in another notation. It may also be a headline that they lack.
    if blocks and says(blocks, text):
        text = ""
    elif blocks and any(block.get("type") == "rich_text" for block in objects(raw.get("blocks"))):
        text = unsaid(text, blocks)
    parts = [text, blocks]
    # A mention inside a quoted message or a preview is addressed to nobody here, so each has its own reader.
    for card in objects(raw.get("attachments")):
        if (words := Reader().attachment(card)) not in parts:
            parts.append(words)
    parts += [f"[file: {file.name}]" for file in _files(raw)]
    return lines(parts), reader.mentions


def _own_words(raw: Json) -> str:
    written = [card for card in objects(raw.get("attachments")) if not any(mark in card for mark in UNFURL_MARKS)]
    return _words(raw | {"attachments": written})[0]


def _files(raw: Json) -> list[File]:
    listed = objects(raw.get("files")) or objects([raw.get("file")])  # old exports have one `file`
    return [read_file(file) for file in listed if file.get("mode") != "tombstone"]


def _parent(raw: Json, ts: str) -> str | None:
    parent = timestamp(raw.get("thread_ts"))
    return None if parent == ts else parent


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
