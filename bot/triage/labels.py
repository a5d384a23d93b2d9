"""Asks the small model what some messages are."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from bot.config import Repo
from bot.model.answers import Lowered
from bot.model.clerk import Clerk
from bot.model.request import Block, text_block
from bot.store.database import Work
from bot.text import clip, tagged
from bot.triage.states import Kind, Severity

LONGEST_MESSAGE = 3000
LONGEST_EARLIER = 400
MOST_PICTURES = 2  # of one message
TOKENS_EACH = 200
TOKENS_TO_THINK = 2000
ADDRESS = re.compile(r"(?i)\b[a-z][a-z0-9+.-]*://\S*|\bwww\.\S+")


def _language_code(value: Any) -> str:
    found = re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)?", str(value).strip().lower())
    return found[1] if found else "en"


class Problem(BaseModel):
    title: str
    severity: Lowered[Severity] = "normal"
    repo: str = ""


class Label(BaseModel):
    """The defaults make an ordinary bug, clear and small enough to try."""

    kind: Lowered[Kind]
    severity: Lowered[Severity] = "normal"
    title: str = ""
    repo: str = ""
    language: Annotated[str, BeforeValidator(_language_code)] = "en"
    question: str = ""  # what to ask the reporter of a vague bug
    large: bool = False
    urgent: bool = False  # an outage or a security report
    continues: bool = False  # it goes on with its sender's message before it
    also: list[Problem] = []  # further bugs in the same message

    @property
    def clear(self) -> bool:
        return not self.question.strip()


class _Numbered(BaseModel):
    id: int


class NumberedLabel(Label, _Numbered):
    pass


class Labels(BaseModel):
    messages: list[NumberedLabel]


@dataclass(frozen=True)
class Surroundings:
    earlier: Sequence[str] = ()  # what its sender wrote just before it, oldest first
    files: Sequence[Block] = ()


Keep = Callable[[Mapping[int, Label]], Work[None] | None]


async def triage(
    clerk: Clerk,
    texts: Sequence[str],
    repos: Sequence[Repo],
    keep: Keep,
    surroundings: Sequence[Surroundings] = (),
) -> None:
    """`keep` gets the labels by position in `texts`. The model may leave some out."""
    listed = "\n".join(f"{repo.name}: {repo.about}" for repo in repos)
    blocks = [text_block(tagged("repositories", listed))] if repos else []
    for position, text in enumerate(texts):
        message = tagged("message", clip(text, LONGEST_MESSAGE))
        blocks.append(text_block(message if len(texts) == 1 else f"id {position + 1}:\n{message}"))
        blocks += _shown(surroundings[position]) if surroundings else []
    needed = TOKENS_EACH * len(texts)
    room = {"max_tokens": TOKENS_TO_THINK + needed, "min_tokens": 500 + needed}

    def keep_all(answer: Labels) -> Work[None] | None:
        return keep({label.id - 1: label for label in answer.messages if 1 <= label.id <= len(texts)})

    if len(texts) == 1:
        await clerk.ask("triage", blocks, Label, lambda label: keep({0: label}), **room)
    else:
        await clerk.ask("triage", blocks, Labels, keep_all, **room)


def _shown(surroundings: Surroundings) -> list[Block]:
    texts = [tagged("before", clip(text, LONGEST_EARLIER)) for text in surroundings.earlier]
    if written := "\n".join(block["text"] for block in surroundings.files if block["type"] == "text"):
        texts.append(tagged("attached", clip(written, LONGEST_MESSAGE)))
    pictures = [block for block in surroundings.files if block["type"] == "image"]
    return [*map(text_block, texts), *pictures[:MOST_PICTURES]]
