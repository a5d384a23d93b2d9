"""Evidence for a child run whose brief has a check. A model wrote that check, so it can only add to the tests."""

from dataclasses import dataclass

from bot.gates.done import Finding
from bot.verify.judges import Briefing, Judge


@dataclass
class PartJudge:
    check: Judge
    tests: Judge
    activity: str = "Running the check and the tests"
    on_the_clock: bool = False

    async def prepare(self) -> Briefing:
        return await self.check.prepare()

    async def examine(self, head: str | None) -> Finding:
        checked = await self.check.examine(head)
        if not (checked.passed and head):
            return checked
        tested = await self.tests.examine(head)
        if not tested.passed:
            return tested
        return checked.model_copy(update={"reason": f"{checked.reason} {tested.reason}", "unproven": tested.unproven})
