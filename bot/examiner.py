"""Gathers a round's evidence: the judge's own, the checks of the skills in use, and pictures of the page."""

import contextlib
import re
from dataclasses import dataclass, replace

from bot.errors import LoopbotError
from bot.gates.done import Finding
from bot.runs.entries import Pictured
from bot.runs.journal import Journal
from bot.skills.format import Terms
from bot.skills.library import SHELF, Library
from bot.verify.bench import Bench
from bot.verify.camera import Camera, Pictures
from bot.verify.check import Check
from bot.verify.judges import Judge, ProofJudge, from_check
from bot.workspace.mirror import PatchRefused

SCRIPT = re.compile(r"(?<![\w./-])(?:\./)?(scripts/[\w./-]+)")


@dataclass
class Examiner:
    journal: Journal
    judge: Judge
    bench: Bench | None
    library: Library
    seconds: float  # for one check or picture

    async def examine(self, patch: bytes) -> Finding:
        """An empty patch means that this run changed nothing."""
        if refusal := self.journal.state.refusal:
            return Finding(passed=False, reason=refusal)
        if not self.bench:
            return await self.judge.examine(None)
        bench, spec = self.bench, self.journal.spec
        try:
            head = await bench.mirror.commit_patch(bench.base, patch, spec.title) if patch else None
        except PatchRefused as error:
            return Finding(passed=False, reason=str(error))
        finding = await self._check(bench, head)
        if view := self.journal.state.view:
            await self.journal.flush("Taking pictures")
            camera = Camera(bench, self.seconds)
            pictures = await camera.compare(view, head, self.journal.state.pictures)
            self.journal.add(Pictured(pictures=pictures))
            finding = await self._with_pictures(finding, camera, pictures)
        return await self._with_skills(bench, finding) if spec.kind != "turn" else finding

    async def _check(self, bench: Bench, head: str | None) -> Finding:
        if head and self.journal.spec.kind == "turn" and self._checking_skills():
            return await self._with_skills(bench, Finding(passed=True, reason="", head=head))
        async with self.journal.on_the_clock() if self.judge.on_the_clock else contextlib.nullcontext():
            return await self.judge.examine(head)

    async def _with_pictures(self, finding: Finding, camera: Camera, pictures: Pictures) -> Finding:
        """Pictures stand in only for a reproduction that is missing, never for a test that fails."""
        proof = finding.proof
        if not isinstance(self.judge, ProofJudge) or not proof or finding.passed or proof.red:
            return finding
        if objection := await camera.objection(pictures):
            return finding.model_copy(update={"reason": f"{finding.reason} {objection}"})
        return await self.judge.without_a_test(proof.head)

    async def _with_skills(self, bench: Bench, finding: Finding) -> Finding:
        for terms in self._checking_skills():
            if not (finding.passed and finding.head):
                break
            await self.journal.flush("Running a skill's check")
            found = await self._run_check(bench, terms, finding.head)
            if not found.passed:
                return found.model_copy(update={"score": finding.score})
            said = {"reason": f"{finding.reason} {found.reason}".strip(), "check": finding.check or found.check}
            finding = finding.model_copy(update=said)
        return finding

    async def _run_check(self, bench: Bench, terms: Terms, head: str) -> Finding:
        check = await self._check_of(bench, terms)
        async with self.journal.on_the_clock():
            result = await check.run(head)
            if not result.runnable and not (await check.run(bench.base)).runnable:
                raise LoopbotError(f"The skill {terms.name} needs mending. {result.reason}")
        result.reason = f"The skill {terms.name} asks for `{terms.check}`. {result.reason}"
        return from_check(result, head)

    async def _check_of(self, bench: Bench, terms: Terms) -> Check:
        """It runs at the repository's root. A script that only the skill has comes along."""
        command = terms.check or ""
        if (shelved := self.library.skills.get(terms.name)) and (SCRIPT.search(command) or SHELF in command):
            own = set(await shelved.source.files(shelved.folder)) - set(await bench.mirror.files(bench.base))
            command = SCRIPT.sub(lambda at: f"{SHELF}/{terms.name}/{at[1]}" if at[1] in own else at[0], command)
            command = command.replace(SHELF, "$TMPDIR/skills")
            bench = replace(bench, environment=bench.environment.bringing(await shelved.archive()))
        goal = self.journal.spec.goal
        return Check(bench, command, allow=goal.allow if goal else (), seconds=self.seconds)

    def _checking_skills(self) -> list[Terms]:
        return [terms for terms in self.journal.state.skills.values() if terms.check]
