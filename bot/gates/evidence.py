"""What the harness saw for itself. The gates decide from these and from nothing the agent said."""

from typing import Literal

from pydantic import BaseModel


class Proof(BaseModel):
    """The result of baseline, red, green and no harm for one commit. Lists hold test ids."""

    status: Literal["proven", "needs_review", "rejected"]
    reason: str
    base: str
    head: str
    red: list[str] = []
    green: list[str] = []
    regressed: list[str] = []
    flaky: list[str] = []
    failing: list[str] = []  # on the patch, apart from those that already fail on the base
    passed: int = 0  # on the patch, in the last step that ran
    already_failing: int = 0
    not_run: int = 0
    commands: list[str] = []
    red_output: str = ""  # how the reproduction fails on the base
    output: str = ""  # an excerpt from the step that rejected the patch


class CheckResult(BaseModel):
    """One run of a goal's check."""

    passed: bool
    reason: str
    runnable: bool = True  # false when the check itself is broken: not found, hung, flooded, or gave no number
    exit_code: int | None = None
    metric: float | None = None
    output: str = ""
    restored: list[str] = []  # frozen files that the patch changed, and that the check took from the base
