"""What a run asks of its children. A model writes a Brief; only Loopbot's own scripts fill in the rest of an Order."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from bot.config import explain
from bot.errors import LoopbotError
from bot.workspace.dependencies import Upgrade


class Brief(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: str = Field(min_length=1, max_length=200)
    task: str = Field(min_length=1, max_length=20_000)
    check: str | None = Field(None, max_length=2000)


class Order(Brief):
    kind: Literal["goal", "fix"] = "goal"
    skill: str | None = None
    branch: str | None = None
    upgrade: Upgrade | None = None


def read_briefs(data: bytes, most: int) -> list[Brief]:
    try:
        briefs = TypeAdapter(list[Brief]).validate_json(data)
    except ValidationError as error:
        raise LoopbotError(f"{explain(error).removeprefix(': ')}.") from None
    if len(briefs) == 1:
        raise LoopbotError("a single part is no split, so do it yourself.")
    if len(briefs) > most:
        raise LoopbotError(f"there can be {most} at most.")
    if len({brief.task for brief in briefs}) < len(briefs):
        raise LoopbotError("two of them have the same task.")
    return briefs
