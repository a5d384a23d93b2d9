"""What the progress gate remembers of a run: fingerprints of outcomes, small enough for the journal."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from bot.gates.symptoms import fingerprint, is_wait, read_output


class _Record(BaseModel):
    # Infinity is a possible score, and would otherwise come back from the journal as None.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Step(_Record):
    """One tool call of the agent."""

    kind: Literal["step"] = "step"
    action: str
    output: str
    failure: str | None
    distance: tuple[float, ...]
    waits: bool
    edited: bool
    tree: str | None

    @classmethod
    def of(cls, *, action: str, output: str, failed: bool | None, edited: bool, tree: str | None) -> Self:
        symptoms = read_output(output)
        return cls(
            action=fingerprint(action),
            output=symptoms.text,
            failure=symptoms.shape if failed or symptoms.looks_failed else None,
            distance=symptoms.distance,
            waits=is_wait(action),
            edited=edited,
            tree=tree,
        )


class Round(_Record):
    """The harness's own check after the agent ended its turn."""

    kind: Literal["round"] = "round"
    tree: str
    failing: str | None
    failing_count: int
    passed: int
    score: float | None
    failure: str
    distance: tuple[float, ...]

    @classmethod
    def of(cls, *, tree: str, failing: Sequence[str], passed: int, score: float | None, failure: str) -> Self:
        symptoms, tests = read_output(failure), sorted(set(failing))
        return cls(
            tree=tree,
            failing=fingerprint("\n".join(tests)) if tests else None,
            failing_count=len(tests),
            passed=passed,
            score=score,
            failure=symptoms.shape,
            distance=symptoms.distance,
        )


class Restart(_Record):
    """A fresh conversation after a first stall, or a person's word, which wipes the slate."""

    kind: Literal["restart"] = "restart"
    why: Literal["stall", "person"]


Event = Step | Round | Restart
