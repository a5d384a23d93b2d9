"""Evidence for an upgrade: what passed with the old version passes with the new one."""

from dataclasses import dataclass, replace

from bot.gates.done import Finding
from bot.gates.proof import some
from bot.verify.bench import Bench
from bot.verify.judges import Briefing, from_check
from bot.verify.prover import Prover
from bot.workspace.environment import Environment


def across_versions(before: Bench, new: Environment) -> Bench:
    return replace(before, environment=new.since(before.base, before.environment))


@dataclass
class UpgradeJudge:
    bench: Bench  # across versions
    bumped: str  # the commit with the script's change alone
    activity: str = "Running the tests with the new version"
    on_the_clock: bool = False

    def __post_init__(self) -> None:
        self._prover = Prover(self.bench)

    async def prepare(self) -> Briefing:
        return Briefing(await self._prover.prepare())

    async def examine(self, head: str | None) -> Finding:
        mirror, base = self.bench.mirror, self.bench.base
        bumped = {change.path for change in await mirror.changes(base, self.bumped)}
        added = {change.path for change in await mirror.changes(self.bumped, head or base)}
        if not head or added & bumped:
            reason = f"The tests run with what the script wrote in {some(sorted(bumped))}, so that must stay as it was."
            return Finding(passed=False, reason=reason)
        finding = from_check(await self._prover.regressions(head), head)
        return finding.model_copy(update={"wants_review": bool(added)})
