"""Getting a whole answer: every stop reason that calls for another try is dealt with here."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, TypeVar

from pydantic import BeforeValidator

from bot.model.client import Record, out_of_money
from bot.model.failures import BadAnswer, RequestRejected
from bot.model.request import Reply, Request

TRIES = 3
MOST_TOKENS = 64_000
WHOLE = ("end_turn", "stop_sequence", "tool_use", "pause_turn")

T = TypeVar("T")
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
