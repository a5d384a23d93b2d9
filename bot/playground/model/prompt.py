"""A prompt as a chain of hashed blocks. Signatures, token counts and cache hits all follow from the chain."""

import hashlib
import json
import math
from collections import defaultdict, deque
from dataclasses import dataclass

from bot.playground.model.rules import InvalidRequest, check_keys, check_pairing, checked_blocks, require
from bot.playground.server import Json

IMAGE_TOKENS = 1500
SIGNED_CALL = "toolu_signed_"
"""Starts the id of a tool call that was sent beside a thinking block, so that a dropped block is noticed."""


@dataclass(frozen=True, slots=True)
class Prefix:
    """The prompt up to and including one block."""

    digest: str = ""
    size: int = 0
    images: int = 0
    ttl: str | None = None
    """Set when the block is a cache breakpoint."""

    def tokens(self, bytes_per_token: float) -> int:
        return math.ceil(self.size / bytes_per_token) + self.images * IMAGE_TOKENS

    def then(self, place: str, block: Json) -> "Prefix":
        inner = block["content"] if isinstance(block.get("content"), list) else []
        parts = [block, *inner]
        images = [part["source"]["data"] for part in parts if part.get("type") == "image"]
        encoded = _encode({**_bare(block), "content": [_bare(part) for part in inner]} if inner else _bare(block))
        size = len(encoded) - sum(map(len, images)) if block.get("type") != "thinking" else 0
        digest = hashlib.sha256(f"{self.digest}{place}".encode() + encoded).hexdigest()
        ttl = next(filter(None, map(ttl_of, parts)), None)
        return Prefix(digest, self.size + size, self.images + len(images), ttl)


@dataclass(frozen=True, slots=True)
class Turn:
    message: Json
    prefixes: list[Prefix]
    calls: list[str]


class PromptReader:
    """Checks and hashes prompts. It remembers turns, so a long conversation costs little more than its new ones."""

    def __init__(self) -> None:
        self._turns_after: defaultdict[str, deque[Turn]] = defaultdict(lambda: deque(maxlen=32))

    def read(self, body: Json) -> list[Prefix]:
        chain = _preamble(body)
        calls: list[str] = []
        messages = body["messages"]
        for index, message in enumerate(messages):
            turn = self._turn(message, chain[-1], calls, index)
            # Recorded requests then share their history, where copies would grow with the square of the steps.
            messages[index] = turn.message
            chain += turn.prefixes
            calls = turn.calls
        require(messages[0]["role"] == "user", "messages.0: the first message must use the user role")
        require(messages[-1]["role"] == "user" or _is_paused(messages[-1]), "This model does not support prefill")
        check_pairing(calls, [], f"messages.{len(messages)}")
        return chain

    def _turn(self, message: Json, before: Prefix, calls: list[str], index: int) -> Turn:
        known = self._turns_after[before.digest]
        for turn in known:
            if turn.message == message:
                return turn
        known.appendleft(_read_turn(message, before, calls, f"messages.{index}"))
        return known[0]


def signature(before: Prefix, paused: bool = False) -> str:
    return before.digest + (".paused" if paused else "")


def ttl_of(holder: Json) -> str | None:
    control = holder.get("cache_control")
    if control is None:
        return None
    check_keys(control, "cache_control", "type", "ttl")
    ttl: str = control.get("ttl", "5m")
    require(control["type"] == "ephemeral" and ttl in ("5m", "1h"), "cache_control: unknown type or ttl")
    return ttl


def _preamble(body: Json) -> list[Prefix]:
    chain = [Prefix()]
    for tool in body.get("tools", []):
        chain.append(chain[-1].then("tools", tool))
    for block in checked_blocks(body.get("system") or [], "system", "system"):
        chain.append(chain[-1].then("system", block))
    return chain


def _read_turn(message: Json, before: Prefix, calls: list[str], where: str) -> Turn:
    check_keys(message, where, "role content")
    role = message["role"]
    require(role in ("user", "assistant"), f"{where}.role: must be user or assistant")
    require(message["content"], f"{where}: all messages must have non-empty content")
    blocks = checked_blocks(message["content"], role, f"{where}.content")
    check_pairing(calls, blocks, where)
    new_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
    _check_thinking(blocks, new_calls, before, where)
    chain = [before]
    for block in blocks:
        chain.append(chain[-1].then(role, block))
    return Turn(message, chain[1:], new_calls)


def _check_thinking(blocks: list[Json], calls: list[str], before: Prefix, where: str) -> None:
    thoughts = [block for block in blocks if block["type"] == "thinking"]
    for thought in thoughts:
        intact = thought["signature"] in (signature(before), signature(before, paused=True))
        require(intact, f"{where}: the thinking block is bound to a different conversation")
    dropped = not thoughts and any(call.startswith(SIGNED_CALL) for call in calls)
    require(not dropped, f"{where}: the thinking block of this turn must be sent back unchanged")


def _is_paused(message: Json) -> bool:
    """A turn that stopped with pause_turn is the one assistant turn that may come last."""
    content = message["content"]
    return isinstance(content, list) and content[0].get("signature", "").endswith(".paused")


def _bare(block: Json) -> Json:
    return {key: value for key, value in block.items() if value is not None and key != "cache_control"}


def _encode(block: Json) -> bytes:
    try:
        return json.dumps(block, sort_keys=True, ensure_ascii=False, separators=(",", ":")).encode()
    except UnicodeEncodeError:
        raise InvalidRequest("The request body is not valid JSON: lone surrogate in a string") from None
