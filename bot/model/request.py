"""What goes to the model and what comes back, free of the SDK's types."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.model.accounts import Limit
from bot.model.prices import Tokens

Block = dict[str, Any]

IMAGE_TOKENS = 4800  # the most that one image is billed
UNSEEN_TOKENS = 1000  # the provider's own preamble for tools and schemas


@dataclass(frozen=True)
class Request:
    purpose: str
    model: str
    system: str
    messages: Sequence[Block]
    max_tokens: int
    min_tokens: int = 1024
    tools: Sequence[Block] = ()
    schema: Block | None = None
    continued: bool = False  # a later request will extend this one, so its messages are worth caching
    prompt_bound: int | None = None  # a tighter bound than its size gives, from the usage of the request before it

    def most_prompt_tokens(self) -> int:
        return self.prompt_bound or UNSEEN_TOKENS + most_tokens([self.system, self.tools, self.schema, self.messages])


@dataclass(frozen=True)
class Reply:
    content: list[Block]
    stop_reason: str
    tokens: Tokens
    refusal: str | None  # its category
    lowered_by: Limit | None  # the budget that left the answer less room than was asked for

    @property
    def text(self) -> str:
        return text_of(self.content)


def most_tokens(value: Any) -> int:
    """An upper bound for any tokenizer, since no token is shorter than a byte."""
    if isinstance(value, dict):
        if value.get("type") == "image" and isinstance(value.get("source"), dict):
            return IMAGE_TOKENS
        return 2 + sum(most_tokens(key) + most_tokens(item) + 2 for key, item in value.items())
    if isinstance(value, list | tuple):
        return 2 + sum(most_tokens(item) + 1 for item in value)
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def text_of(content: Sequence[Block]) -> str:
    return "\n\n".join(block["text"] for block in content if block["type"] == "text").strip()
