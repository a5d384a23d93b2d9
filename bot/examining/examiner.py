"""Gathers a round's evidence: the judge's own, the skills' checks, pictures, and the evaluator's review."""

import contextlib
from dataclasses import dataclass

from bot.examining.skill_checks import SkillChecks
from bot.gates.done import Finding
from bot.gates.evidence import CheckResult
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.prompts import Prompts
from bot.runs.entries import Began, Pictured, Reviewed
from bot.runs.journal import Journal
from bot.runs.sequel import Predecessor
from bot.runs.state import RoundState
from bot.skills.library import Library
from bot.text import clip, tagged
from bot.verify.bench import Bench
from bot.verify.camera import Camera, View
from bot.verify.evaluator import evaluate
from bot.verify.judges import Judge, ProofJudge
from bot.workspace.mirror import PatchRefused


@dataclass
class Examiner:
    journal: Journal
    judge: Judge
    bench: Bench | None
    library: Library
    model: Model
    prompts: Prompts
    predecessor: Predecessor | None
    seconds: float  # for one check or picture

    async def begin(self) -> CheckResult | None:
        """Record where the run starts, and what holds there. Gives a goal's check on the untouched code."""
        await self.journal.flush("Checking the code as it stands")
        briefing, bumped = await self.judge.prepare(), self.journal.state.bumped
        patch = self.predecessor.patch if self.predecessor else b""
        if bumped and self.journal.spec.upgrade and not patch:
            patch = bumped.patch
        base = self.bench.base if self.bench else None
        self.journal.add(
            Began(base=base, briefing=briefing.text, before=briefing.before, frozen=briefing.frozen, patch=patch)
        )
        return briefing.before.check if briefing.before else None

    async def examine(self, this: RoundState) -> Finding:
        state = self.journal.state
        if state.briefs and state.patch:
            return Finding(passed=False, reason=self.prompts.note("briefs_and_edits"))
        if state.refusal:
            return Finding(passed=False, reason=state.refusal)
        await self.journal.flush(self.judge.activity)
        if not self.bench:
            return await self.judge.examine(None)
        changed = this.patch and not (self.predecessor and self.predecessor.left_as_it_was(this.patch))
        mirror, title = self.bench.mirror, self.journal.spec.title
        try:
            head = await mirror.commit_patch(self.bench.base, this.patch, title) if changed else None
        except PatchRefused as error:
            return Finding(passed=False, reason=str(error))
        return await self._examine_commit(self.bench, head)

    async def review(self, this: RoundState, finding: Finding) -> None:
        """The review is journalled together with its cost."""
        journal, spec = self.journal, self.journal.spec
        journal.activity = "Waiting for the evaluator"
        task = "\n\n".join([spec.task, *(steer.text for steer in journal.state.steers)])
        if spec.goal:
            task += f"\n\nCheck: `{spec.goal.command}` must {spec.goal.target}."
        clerk = Clerk.of(self.model, self.prompts, journal.account, self.model.models.evaluator)
        async with journal.on_the_clock():
            await evaluate(
                clerk,
                tagged(spec.tag, clip(task, 30_000)),
                this.patch,
                finding,
                lambda review: journal.add(Reviewed(review=review)),
                this.pictures,
            )

    async def _examine_commit(self, bench: Bench, head: str | None) -> Finding:
        """In a turn, the skills' checks take the place of the tests. Elsewhere they come on top."""
        skills, is_turn = SkillChecks(self.journal, bench, self.library, self.seconds), self.journal.spec.kind == "turn"
        if is_turn and head and skills.due:
            finding = await skills.on_top_of(Finding(passed=True, reason="", head=head))
        else:
            async with self.journal.on_the_clock() if self.judge.on_the_clock else contextlib.nullcontext():
                finding = await self.judge.examine(head)
        if view := self.journal.state.view:
            finding = await self._with_pictures(finding, Camera(bench, self.seconds), view, head)
        return finding if is_turn else await skills.on_top_of(finding)

    async def _with_pictures(self, finding: Finding, camera: Camera, view: View, head: str | None) -> Finding:
        """Pictures stand in only for a reproduction that is missing, never for a test that fails."""
        await self.journal.flush("Taking pictures")
        pictures, proof = await camera.compare(view, head, self.journal.state.pictures), finding.proof
        self.journal.add(Pictured(pictures=pictures))
        if not isinstance(self.judge, ProofJudge) or not proof or finding.passed or proof.red:
            return finding
        if objection := await camera.objection(pictures):
            return finding.model_copy(update={"reason": f"{finding.reason} {objection}"})
        return await self.judge.without_a_test(proof.head)
