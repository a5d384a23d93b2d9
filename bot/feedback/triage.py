"""Asks the small model what some messages are."""

from collections.abc import Callable, Mapping, Sequence

from pydantic import BaseModel

from bot.config import Repo
from bot.feedback.states import Kind, Severity
from bot.model.answers import Call, Lowered, ask
from bot.model.request import Request
from bot.prompts import Prompts
from bot.store.database import Work
from bot.text import clip, tagged

LONGEST_MESSAGE = 3000
TOKENS_EACH = 120
TOKENS_TO_THINK = 2000


class Label(BaseModel):
    kind: Lowered[Kind]
    severity: Lowered[Severity] = "normal"
    title: str = ""
    repo: str = ""


class _Numbered(BaseModel):
    id: int


class NumberedLabel(Label, _Numbered):
    pass


class Labels(BaseModel):
    messages: list[NumberedLabel]


Keep = Callable[[Mapping[int, Label]], Work[None] | None]


async def triage(
    call: Call, prompts: Prompts, model: str, texts: Sequence[str], repos: Sequence[Repo], keep: Keep
) -> None:
    """`keep` gets the labels by position in `texts`. The model may leave some out."""
    parts = [tagged("repositories", "\n".join(f"{repo.name}: {repo.about}" for repo in repos))] if repos else []
    for number, text in enumerate(texts, 1):
        message = tagged("message", clip(text, LONGEST_MESSAGE))
        parts.append(message if len(texts) == 1 else f"id {number}:\n{message}")
    needed = TOKENS_EACH * len(texts)
    messages = [{"role": "user", "content": "\n\n".join(parts)}]
    request = Request("triage", model, prompts.system("triage"), messages, TOKENS_TO_THINK + needed, 500 + needed)

    def keep_all(answer: Labels) -> Work[None] | None:
        return keep({label.id - 1: label for label in answer.messages if 1 <= label.id <= len(texts)})

    if len(texts) == 1:
        await ask(call, request, Label, lambda label: keep({0: label}))
    else:
        await ask(call, request, Labels, keep_all)
