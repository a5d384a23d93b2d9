"""A scripted reply as the API would send it: ids, signature, the cut at max_tokens, and stream events."""

import json
import math
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from bot.playground.model.prompt import SIGNED_CALL, Prefix, signature
from bot.playground.model.replies import Reply
from bot.playground.server import Json


@dataclass(frozen=True)
class Piece:
    block: Json
    payload: str
    """What the stream spells out: the text, the signature, or the tool input as JSON, which a cut leaves unfinished."""


@dataclass(frozen=True)
class Answer:
    model: str
    pieces: list[Piece]
    stop: Json
    usage: Json

    def message(self) -> Json:
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [piece.block for piece in self.pieces],
            "usage": self.usage,
            **self.stop,
        }

    def opening(self) -> bytes:
        blank: Json = {"content": [], "usage": self.usage | {"output_tokens": 1}, **dict.fromkeys(self.stop)}
        return event("message_start", message=self.message() | blank) + event("ping")

    def content(self) -> bytes:
        return b"".join(part for index, piece in enumerate(self.pieces) for part in _block_events(index, piece))

    def closing(self) -> bytes:
        usage = {"output_tokens": self.usage["output_tokens"]}
        return event("message_delta", delta=self.stop, usage=usage) + event("message_stop")


def compose(reply: Reply, body: Json, prompt: Prefix, input_usage: Json, bytes_per_token: float) -> Answer:
    paused = reply.stop_reason == "pause_turn"
    signed = bool(body.get("tools")) or paused
    pieces = [_piece(block, signed) for block in reply.content]
    size = sum(len(piece.payload.encode()) for piece in pieces)
    tokens = max(1, math.ceil(size / bytes_per_token)) if reply.output_tokens is None else reply.output_tokens
    stop = {"stop_reason": reply.stop_reason, "stop_details": reply.stop_details, "stop_sequence": None}
    if tokens > body["max_tokens"]:
        pieces = _cut(pieces, body["max_tokens"] / tokens)
        tokens = body["max_tokens"]
        stop |= {"stop_reason": "max_tokens", "stop_details": None}
    if signed:
        pieces.insert(0, _piece({"type": "thinking", "thinking": "", "signature": signature(prompt, paused)}, signed))
    return Answer(body["model"], pieces, stop, input_usage | {"output_tokens": tokens, "service_tier": "standard"})


def event(kind: str, **data: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode()


def _piece(block: Json, signed: bool) -> Piece:
    if block["type"] != "tool_use":
        return Piece(block, block.get("text") or block.get("signature", ""))
    call_id = (SIGNED_CALL if signed else "toolu_") + uuid.uuid4().hex[:16]
    return Piece({"id": call_id, "caller": {"type": "direct"}, **block}, json.dumps(block["input"]))


def _cut(pieces: list[Piece], share: float) -> list[Piece]:
    room = int(sum(len(piece.payload) for piece in pieces) * share)
    kept = []
    for piece in pieces:
        if len(piece.payload) > room:
            stump = piece.payload[: max(room, 1)]
            rest: Json = {"input": {}} if piece.block["type"] == "tool_use" else {"text": stump}
            kept.append(Piece(piece.block | rest, stump))
            break
        kept.append(piece)
        room -= len(piece.payload)
    return kept


def _block_events(index: int, piece: Piece) -> Iterator[bytes]:
    middle = len(piece.payload) // 2
    chunks = [piece.payload[:middle], piece.payload[middle:]]
    blank: Json
    match piece.block["type"]:
        case "text":
            blank, deltas = {"text": ""}, [{"type": "text_delta", "text": chunk} for chunk in chunks]
        case "tool_use":
            blank, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": chunk} for chunk in chunks]
        case "thinking":
            blank, deltas = {"signature": ""}, [{"type": "signature_delta", "signature": piece.payload}]
        case _:
            blank, deltas = {}, []
    yield event("content_block_start", index=index, content_block=piece.block | blank)
    for delta in deltas:
        yield event("content_block_delta", index=index, delta=delta)
    yield event("content_block_stop", index=index)
