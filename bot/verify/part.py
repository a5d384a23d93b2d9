"""Evidence for a child run. A model wrote its brief, so that can add to the gates and take nothing from them."""

from dataclasses import dataclass

from bot.gates.done import Finding
from bot.gates.proof import some
from bot.verify.checks.check import Check
from bot.verify.judges import Briefing, Judge


@dataclass
class PartJudge:
    own: Judge
    tests: Judge | None  # where its own judge is only a check
    whole: Check | None  # its parent's, which one part need not pass, but whose files stay frozen
    activity: str = "Running the checks"
    on_the_clock: bool = False

    async def prepare(self) -> Briefing:
        return await self.own.prepare()

    async def examine(self, head: str | None) -> Finding:
        found = await self.own.examine(head)
        if not (found.passed and head):
            return found
        if self.whole and (frozen := (await self.whole.run(head)).restored):
            return Finding(
                passed=False, reason=f"Put {some(frozen)} back: the whole goal's check freezes that.", head=head
            )
        if not self.tests:
            return found
        if not (tested := await self.tests.examine(head)).passed:
            return tested
        said = {"reason": f"{found.reason} {tested.reason}", "unproven": found.unproven or tested.unproven}
        return found.model_copy(update=said)
