"""The lines of a journal. They are stored as JSON, so a field may be added with a default and never renamed."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from bot.gates.done import Finding, Review
from bot.gates.outcomes import Step
from bot.model.request import Block
from bot.runs.briefs import Brief
from bot.skills.format import Terms
from bot.verify.camera import Pictures, View


class _Entry(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Began(_Entry):
    kind: Literal["began"] = "began"
    base: str | None
    briefing: str  # what the harness knows before the first round: the tests, the check
    before: Finding | None = None
    frozen: list[str] = []
    patch: bytes = b""  # taken over from an earlier run


class Opened(_Entry):
    """A new conversation. Its system prompt and tools never change, since thinking blocks are signed over them."""

    kind: Literal["opened"] = "opened"
    model: str
    system: str
    tools: list[Block]
    messages: list[Block]
    tokens: int | None = None  # a bound for these messages, when they come with a known usage


class Told(_Entry):
    kind: Literal["told"] = "told"
    content: list[Block]


class Steered(_Entry):
    kind: Literal["steered"] = "steered"
    steer_id: int
    text: str


class Replied(_Entry):
    kind: Literal["replied"] = "replied"
    content: list[Block]
    prompt_tokens: int
    output_tokens: int


class ToolRan(_Entry):
    kind: Literal["tool_ran"] = "tool_ran"
    call_id: str
    action: str
    output: str
    failed: bool
    image: Block | None = None
    writes: Literal["no", "maybe", "yes"] = "no"


class SkillUsed(_Entry):
    """Its terms hold from here on, whatever becomes of its file."""

    kind: Literal["skill_used"] = "skill_used"
    terms: Terms


class Framed(_Entry):
    """The agent looked at a page. The harness takes its own pictures of the last such view."""

    kind: Literal["framed"] = "framed"
    view: View


class Briefed(_Entry):
    """What the agent's file of briefs holds now. They count when it hands over."""

    kind: Literal["briefed"] = "briefed"
    briefs: list[Brief]


class Gathered(_Entry):
    """The work of all its children, which its own gates then judge."""

    kind: Literal["gathered"] = "gathered"
    patch: bytes


class Bumped(_Entry):
    """A script's change of a version: the only patch that setup is ever run on."""

    kind: Literal["bumped"] = "bumped"
    base: str
    patch: bytes


class Pictured(_Entry):
    kind: Literal["pictured"] = "pictured"
    pictures: Pictures


class Saved(_Entry):
    """The state of the files after the tool calls since the last save."""

    kind: Literal["saved"] = "saved"
    patch: bytes | None  # None if it did not change
    steps: list[Step] = []
    refusal: str | None = None  # why the files cannot be saved as they stand


class RoundBegan(_Entry):
    kind: Literal["round_began"] = "round_began"
    after_stall: bool = False


class HandedOver(_Entry):
    """The agent's part of a round is over."""

    kind: Literal["handed_over"] = "handed_over"
    last_words: str = ""
    cap: str | None = None


class Examined(_Entry):
    kind: Literal["examined"] = "examined"
    finding: Finding


class Reviewed(_Entry):
    kind: Literal["reviewed"] = "reviewed"
    review: Review


_Talk = Opened | Told | Steered | Replied | ToolRan | SkillUsed | Framed | Briefed
Entry = Bumped | Began | Gathered | _Talk | Saved | RoundBegan | HandedOver | Pictured | Examined | Reviewed
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
