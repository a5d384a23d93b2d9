"""What a script can answer: replies and faults."""

import json
from dataclasses import dataclass, field
from typing import TypedDict, Unpack

from bot.playground.server import Json

EDITOR = "str_replace_based_edit_tool"


@dataclass(frozen=True)
class Reply:
    content: list[Json] = field(default_factory=list)
    """Content blocks. The server adds tool call ids and the signed thinking block."""
    stop_reason: str | None = "end_turn"
    stop_details: Json | None = None
    delay: float = 0
    """Seconds between the start of the reply and its content."""
    output_tokens: int | None = None
    """Play an answer of this length. Past the request's max_tokens it is cut like any other."""


class Options(TypedDict, total=False):
    stop_reason: str | None
    stop_details: Json | None
    delay: float
    output_tokens: int | None


def say(text: str, **options: Unpack[Options]) -> Reply:
    return Reply([{"type": "text", "text": text}] if text else [], **options)


def answer_json(value: object, **options: Unpack[Options]) -> Reply:
    return say(json.dumps(value), **options)


def tool(name: str, arguments: Json, **options: Unpack[Options]) -> Reply:
    options.setdefault("stop_reason", "tool_use")
    return Reply([{"type": "tool_use", "name": name, "input": arguments}], **options)


def bash(command: str, **options: Unpack[Options]) -> Reply:
    return tool("bash", {"command": command}, **options)


def view_file(path: str) -> Reply:
    return tool(EDITOR, {"command": "view", "path": path})


def create_file(path: str, text: str, **options: Unpack[Options]) -> Reply:
    return tool(EDITOR, {"command": "create", "path": path, "file_text": text}, **options)


def replace_in_file(path: str, old: str, new: str, **options: Unpack[Options]) -> Reply:
    return tool(EDITOR, {"command": "str_replace", "path": path, "old_str": old, "new_str": new}, **options)


def together(*replies: Reply, **options: Unpack[Options]) -> Reply:
    """One reply with the blocks of several, such as a remark and two tool calls."""
    options.setdefault("stop_reason", replies[-1].stop_reason)
    return Reply([block for reply in replies for block in reply.content], **options)


def refusal(category: str | None = "cyber") -> Reply:
    return Reply([], "refusal", {"type": "refusal", "category": category, "explanation": None})


@dataclass(frozen=True)
class HttpError:
    """An error response. The SDK picks its exception from `status` and `error_code`. Nothing is billed."""

    status: int
    type: str = "api_error"
    message: str = "Scripted failure"
    error_code: str | None = None
    retry_after: float | None = None


@dataclass(frozen=True)
class StreamError:
    """An error event after the reply's content, under status 200."""

    type: str = "overloaded_error"
    message: str = "Overloaded"
    reply: Reply = field(default_factory=lambda: say("The answer is"))


@dataclass(frozen=True)
class EarlyClose:
    """A stream that ends cleanly after the reply's content, with no stop reason."""

    reply: Reply = field(default_factory=lambda: say("The answer is"))


@dataclass(frozen=True)
class Drop:
    """A connection lost after the reply's content or, with `Drop(None)`, before any answer."""

    reply: Reply | None = field(default_factory=lambda: say("The answer is"))


Fault = HttpError | StreamError | EarlyClose | Drop


def overloaded() -> HttpError:
    return HttpError(529, "overloaded_error", "Overloaded")


def rate_limited(retry_after: float = 1) -> HttpError:
    return HttpError(429, "rate_limit_error", "Rate limit exceeded", retry_after=retry_after)


def spend_limit() -> HttpError:
    message = "The organization has reached its spend limit"
    return HttpError(429, "rate_limit_error", message, "enforced_spend_limit_reached")
