"""The checks of the skills that a run has used. Each must pass, on top of what its judge asks."""

import re
from dataclasses import dataclass, replace

from bot.errors import LoopbotError
from bot.gates.done import Finding
from bot.runs.journal import Journal
from bot.skills.format import Terms
from bot.skills.library import SHELF, Library
from bot.verify.bench import Bench
from bot.verify.checks.check import Check
from bot.verify.judges import from_check

SCRIPT = re.compile(r"(?<![\w./-])(?:\./)?(scripts/[\w./-]+)")


@dataclass
class SkillChecks:
    journal: Journal
    bench: Bench
    library: Library
    seconds: float

    @property
    def due(self) -> list[Terms]:
        return [terms for terms in self.journal.state.skills.values() if terms.check]

    async def on_top_of(self, finding: Finding) -> Finding:
        for terms in self.due:
            if not (finding.passed and finding.head):
                break
            await self.journal.flush("Running a skill's check")
            found = await self._run(terms, finding.head)
            if not found.passed:
                return found.model_copy(update={"score": finding.score})
            said = {"reason": f"{finding.reason} {found.reason}".strip(), "check": finding.check or found.check}
            finding = finding.model_copy(update=said)
        return finding

    async def _run(self, terms: Terms, head: str) -> Finding:
        check = await self._check_of(terms)
        async with self.journal.on_the_clock():
            result = await check.run(head)
            if not result.runnable and not (await check.run(self.bench.base)).runnable:
                raise LoopbotError(f"The skill {terms.name} needs mending. {result.reason}")
        result.reason = f"The skill {terms.name} asks for `{terms.check}`. {result.reason}"
        return from_check(result, head)

    async def _check_of(self, terms: Terms) -> Check:
        """It runs at the repository's root. A script that only the skill has comes along."""
        bench, command = self.bench, terms.check or ""
        if (shelved := self.library.skills.get(terms.name)) and (SCRIPT.search(command) or SHELF in command):
            own = set(await shelved.source.files(shelved.folder)) - set(await bench.mirror.files(bench.base))
            command = SCRIPT.sub(lambda at: f"{SHELF}/{terms.name}/{at[1]}" if at[1] in own else at[0], command)
            command = command.replace(SHELF, "$TMPDIR/skills")
            bench = replace(bench, environment=bench.environment.bringing(await shelved.archive()))
        goal = self.journal.spec.goal
        return Check(bench, command, allow=goal.allow if goal else (), seconds=self.seconds)
