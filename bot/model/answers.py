"""Getting a whole answer: every stop reason that calls for another try is dealt with here."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, Generic, TypeVar

import anthropic
from pydantic import BaseModel, BeforeValidator, ValidationError

from bot.model.client import Record, out_of_money
from bot.model.failures import BadAnswer, RequestRejected
from bot.model.request import Reply, Request
from bot.store.database import Work

TRIES = 3
MOST_TOKENS = 64_000
WHOLE = ("end_turn", "stop_sequence", "tool_use", "pause_turn")

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)
Call = Callable[[Request, Record], Awaitable[Reply]]
# Models drift in how they capitalise an enum.
Lowered = Annotated[T, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]


async def whole_reply(
    call: Call, request: Request, record: Record, *, usable: Callable[[Reply], bool] = lambda _: True
) -> Reply:
    """Only a whole, usable reply reaches `record`; the others are paid for and thrown away."""

    def good(reply: Reply) -> bool:
        return reply.stop_reason in WHOLE and usable(reply)

    for _ in range(TRIES):
        reply = await call(request, lambda reply: record(reply) if good(reply) else None)
        if good(reply):
            return reply
        match reply.stop_reason:
            case "refusal":
                raise BadAnswer(f"The model declined this request ({reply.refusal or 'no reason given'}).")
            case "model_context_window_exceeded":
                raise RequestRejected("The conversation is longer than the model's context.")
            case "max_tokens" if reply.lowered_by:
                raise out_of_money(reply.lowered_by)
            case "max_tokens":
                request = replace(request, max_tokens=max(request.max_tokens, min(request.max_tokens * 2, MOST_TOKENS)))
    trouble = "was not in the form asked for" if reply.stop_reason in WHOLE else f"stopped with {reply.stop_reason}"
    raise BadAnswer(f"The model gave no usable answer in {TRIES} tries: the last {trouble}.")


async def ask(
    call: Call, request: Request, shape: type[Shape], record: Callable[[Shape], Work[None] | None] = lambda _: None
) -> Shape:
    """An answer as JSON of that shape."""
    reader = _Reader(shape)
    request = replace(request, schema=_schema(shape))
    return reader.read(await whole_reply(call, request, lambda reply: record(reader.read(reply)), usable=reader.fits))


class _Reader(Generic[Shape]):
    def __init__(self, shape: type[Shape]) -> None:
        self._shape = shape

    def read(self, reply: Reply) -> Shape:
        # A server that ignores the schema may put a code fence or a sentence round the JSON.
        text = reply.text
        return self._shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])

    def fits(self, reply: Reply) -> bool:
        try:
            self.read(reply)
        except ValidationError:
            return False
        return True


def _schema(shape: type[BaseModel]) -> dict[str, Any]:
    """Every field is asked for, although one with a default may be left out by a server that ignores schemas."""
    schema = shape.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        if fields := part.get("properties"):
            part["required"] = list(fields)
            part.pop("description", None)
            for field in fields.values():
                field.pop("default", None)
    return anthropic.transform_schema(schema)
