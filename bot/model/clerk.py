"""Single questions to a model, outside any agent's conversation: triage, reviews, summaries and the like."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import anthropic
from pydantic import BaseModel, ValidationError

from bot.model.accounts import Account
from bot.model.answers import Call, whole_reply
from bot.model.client import Model
from bot.model.request import Block, Reply, Request
from bot.prompts import Prompts
from bot.store.database import Work

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True)
class Clerk:
    """One model, paid from one account. Each question has a built-in skill for its instructions."""

    call: Call
    prompts: Prompts
    model: str

    @classmethod
    def of(cls, model: Model, prompts: Prompts, account: Account, name: str | None = None) -> Self:
        """The small model, unless another is named."""
        return cls(partial(model.call, account), prompts, name or model.models.small)

    async def write(self, skill: str, content: str, max_tokens: int) -> str:
        return (await whole_reply(self.call, self._request(skill, content, max_tokens), lambda _: None)).text

    async def ask(
        self,
        skill: str,
        content: str | list[Block],
        shape: type[Shape],
        record: Callable[[Shape], Work[None] | None] = lambda _: None,
        *,
        max_tokens: int,
        min_tokens: int = Request.min_tokens,
    ) -> Shape:
        """An answer as JSON of that shape. What `record` makes of it commits together with its cost."""

        def read(reply: Reply) -> Shape:
            # A server that ignores the schema may put a code fence or a sentence round the JSON.
            text = reply.text
            return shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])

        def fits(reply: Reply) -> bool:
            try:
                read(reply)
            except ValidationError:
                return False
            return True

        request = replace(self._request(skill, content, max_tokens), min_tokens=min_tokens, schema=_schema(shape))
        return read(await whole_reply(self.call, request, lambda reply: record(read(reply)), usable=fits))

    def _request(self, skill: str, content: str | list[Block], max_tokens: int) -> Request:
        return Request(
            skill, self.model, self.prompts.system(skill), [{"role": "user", "content": content}], max_tokens
        )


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
