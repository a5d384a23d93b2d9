"""What counts as evidence for each kind of work. A judge examines a commit and never talks to the agent."""

from dataclasses import dataclass, field
from typing import Protocol

from bot.errors import LoopbotError, Unavailable
from bot.gates.done import Finding
from bot.gates.evidence import CheckResult, Proof
from bot.prompts import Prompts
from bot.text import clip, tagged
from bot.verify.checks.check import Check
from bot.verify.prover import Prover


@dataclass(frozen=True)
class Briefing:
    text: str = ""
    before: Finding | None = None
    frozen: list[str] = field(default_factory=list)


class Judge(Protocol):
    activity: str
    on_the_clock: bool

    async def prepare(self) -> Briefing: ...

    async def examine(self, head: str | None) -> Finding:
        """`head` is None when nothing was changed."""


@dataclass
class ProofJudge:
    """A bug fix: red, green, no harm."""

    prover: Prover
    activity: str = "Proving the fix"
    on_the_clock: bool = False
    _last: Proof | None = None

    async def prepare(self) -> Briefing:
        return Briefing(await self.prover.prepare())

    async def examine(self, head: str | None) -> Finding:
        if head is None:
            return Finding(passed=False, reason="Nothing was changed, so nothing is fixed.", score=-1)
        # The same commit gets no second try at its reproduction. It does at the suite, where a rare flake may strike.
        settled = self._last if self._last and self._last.head == head and not self._last.green else None
        proof = self._last = settled or await self.prover.prove(head)
        passed = proof.status != "rejected"
        return Finding(
            passed=passed,
            reason=proof.reason,
            head=head,
            output=proof.output,
            failing=proof.failing,
            tests_passed=proof.passed,
            score=bool(proof.red) + bool(proof.green) + passed,
            wants_review=True,
            unproven=proof.status == "needs_review",
            proof=proof,
        )

    async def without_a_test(self, head: str) -> Finding:
        """For a fix that only pictures show. It can do no harm, but it is never proven."""
        finding = from_check(await self.prover.regressions(head), head)
        if not finding.passed:
            return finding.model_copy(update={"score": 0})
        reason = f"Only before and after pictures show it, and no test reproduces the bug. {finding.reason}"
        return finding.model_copy(update={"reason": reason, "score": 1, "wants_review": True, "unproven": True})


@dataclass
class CheckJudge:
    """A command decides. For a goal it is run on the untouched code first, and the evaluator may veto it."""

    check: Check
    base: str
    command: str
    target: str
    lower_is_better: bool
    prompts: Prompts
    activity: str = "Running the check"
    on_the_clock: bool = True

    async def prepare(self) -> Briefing:
        before, frozen = await self.examine(None), await self.check.frozen()
        shown = ", ".join(frozen[:20]) + (", …" if len(frozen) > 20 else "")
        facts = {"command": self.command, "target": self.target, "frozen": shown or "nothing", "reason": before.reason}
        output = tagged("output", clip(before.output, 8000)) if before.output.strip() else ""
        return Briefing(self.prompts.note("check", output=output, **facts), before, frozen)

    async def examine(self, head: str | None) -> Finding:
        result = await self.check.run(head or self.base)
        score = -result.metric if result.metric and self.lower_is_better else result.metric
        # With frozen files put back, the commit that would be pushed is not the one that was checked.
        facts = {"score": score, "wants_review": True, "unproven": bool(result.restored)}
        return from_check(result, head).model_copy(update=facts)


@dataclass
class TestsJudge:
    """Work with no check of its own must leave the tests passing. Only the evaluator can say that a goal is reached."""

    prover: Prover | None
    note: str
    wants_review: bool
    activity: str = "Running the tests"
    on_the_clock: bool = False

    async def prepare(self) -> Briefing:
        return Briefing(self.note)

    async def examine(self, head: str | None) -> Finding:
        if head is None or self.prover is None:
            return Finding(passed=True, reason="Nothing was changed.", wants_review=self.wants_review)
        preface = "There is no check, so only the evaluator judged the goal. " if self.wants_review else ""
        try:
            await self.prover.prepare()
        except Unavailable:
            raise
        except LoopbotError as error:
            finding = Finding(
                passed=True, reason=f"No tests were run: {error}", head=head, unproven=not self.wants_review
            )
        else:
            finding = from_check(await self.prover.regressions(head), head)
        reason = preface + finding.reason if finding.passed else finding.reason
        return finding.model_copy(update={"reason": reason, "wants_review": self.wants_review})


def from_check(result: CheckResult, head: str | None) -> Finding:
    return Finding(passed=result.passed, reason=result.reason, head=head, output=result.output, check=result)
