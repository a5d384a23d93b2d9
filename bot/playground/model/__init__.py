"""A scripted stand-in for the Messages API. It shows how the harness behaves, never a model's skill."""

from bot.playground.model.replies import (
    Drop,
    EarlyClose,
    Fault,
    HttpError,
    Reply,
    StreamError,
    answer_json,
    bash,
    create_file,
    overloaded,
    rate_limited,
    refusal,
    replace_in_file,
    say,
    spend_limit,
    together,
    tool,
)
from bot.playground.model.request import Request
from bot.playground.model.server import Bill, Script, ScriptedModel, by_step, in_order

__all__ = [
    "Bill",
    "Drop",
    "EarlyClose",
    "Fault",
    "HttpError",
    "Reply",
    "Request",
    "Script",
    "ScriptedModel",
    "StreamError",
    "answer_json",
    "bash",
    "by_step",
    "create_file",
    "in_order",
    "overloaded",
    "rate_limited",
    "refusal",
    "replace_in_file",
    "say",
    "spend_limit",
    "together",
    "tool",
]
