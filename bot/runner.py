"""THE loop: a round, the evidence, the three gates, an ending.

Each stage first asks the journal whether it has already happened, so starting and resuming are the same code.
"""

from dataclasses import dataclass
from functools import partial

from bot.agent.openings import TASK_TAG, what_was_tried
from bot.agent.round import Agent
from bot.examiner import Examiner
from bot.gates import done
from bot.gates.done import Ending, Finding
from bot.model.client import Model
from bot.prompts import Prompts
from bot.runs.entries import Began, Examined, Gathered, HandedOver, Reviewed, RoundBegan
from bot.runs.family import AwaitsChildren
from bot.runs.journal import Journal
from bot.runs.sequel import Predecessor
from bot.runs.state import RoundState
from bot.text import clip, tagged
from bot.verify.evaluator import evaluate


@dataclass
class Runner:
    journal: Journal
    agent: Agent
    examiner: Examiner
    model: Model
    prompts: Prompts
    predecessor: Predecessor | None

    async def run(self) -> Ending:
        state = self.journal.state
        if state.rounds:
            await self.agent.resume()
        elif ending := await self._begin():
            return ending

        while True:
            this = state.rounds[-1]
            if not this.handover:
                async with self.journal.on_the_clock():
                    self.journal.add(await self.agent.work())
            if state.dispatches:
                raise AwaitsChildren
            if ending := await self._judge(this):
                return ending
            assert this.handover and this.finding
            if state.stall and state.stall.final:
                return Ending(name="stalled", reason=f"It stalled twice; the second time, {state.stall.reason}.")
            if cap := this.handover.cap or self.journal.caps.out_of_rounds(len(state.rounds)):
                return Ending(name="capped", reason=cap)
            await self._next_round(this, this.finding)

    async def conclude(self, patch: bytes) -> Ending:
        """A goal whose children are all done is reached only if their work, taken together, passes its own gates."""
        this = self.journal.state.rounds[-1]
        self.journal.add(Gathered(patch=patch))
        if (ending := await self._judge(this)) and ending.name == "done":
            return Ending(name="done", reason=f"Each part is done, and together they reach the goal. {ending.reason}")
        assert this.finding
        why = this.review.evidence if this.review else this.finding.reason
        return Ending(name="blocked", reason=f"Each part is done, but together they do not reach the goal. {why}")

    async def _begin(self) -> Ending | None:
        """Learn what holds before any change, which may settle the run for nothing."""
        earlier, bench = self.predecessor, self.examiner.bench
        inherited = earlier.patch if earlier else b""
        bumped = self.journal.state.bumped if self.journal.spec.upgrade and not inherited else None
        await self.journal.flush("Checking the code as it stands")
        briefing = await self.examiner.judge.prepare()
        self.journal.add(
            Began(
                base=bench.base if bench else None,
                briefing=briefing.text,
                before=briefing.before,
                frozen=briefing.frozen,
                patch=bumped.patch if bumped else inherited,
            )
        )
        if briefing.before and briefing.before.check and (ending := done.before_work(briefing.before.check)):
            return ending
        if earlier and earlier.conversation:
            self.agent.follow_up(earlier.conversation)
        elif earlier and earlier.retry:
            self.agent.start(self.prompts.note("again", reason=earlier.reason, tried=what_was_tried(earlier.tried)))
        else:
            self.agent.start()
        self.journal.add(RoundBegan())
        if bumped:  # the first round is the script's, so the model is asked only if that fails
            self.journal.add(HandedOver(last_words=self.prompts.note("bumped")))
        return None

    async def _judge(self, this: RoundState) -> Ending | None:
        """The gate of done: the evidence, and the evaluator where that passes."""
        if not this.finding:
            self.journal.add(Examined(finding=await self._examine(this)))
        assert this.handover and this.finding
        if done.needs_evaluator(this.finding, cut_short=not this.handover.last_words) and not this.review:
            await self._review(this, this.finding)
        return done.after_round(this.finding, this.review, this.handover.last_words)

    async def _examine(self, this: RoundState) -> Finding:
        if self.journal.state.briefs and self.journal.state.patch:
            return Finding(passed=False, reason=self.prompts.note("briefs_and_edits"))
        await self.journal.flush(self.examiner.judge.activity)
        unchanged = self.predecessor and self.predecessor.left_as_it_was(this.patch)
        return await self.examiner.examine(b"" if unchanged else this.patch)

    async def _review(self, this: RoundState, finding: Finding) -> None:
        journal, spec = self.journal, self.journal.spec
        journal.activity = "Waiting for the evaluator"
        task = "\n\n".join([spec.task, *(steer.text for steer in journal.state.steers)])
        if spec.goal:
            task += f"\n\nCheck: `{spec.goal.command}` must {spec.goal.target}."
        async with journal.on_the_clock():
            await evaluate(
                partial(self.model.call, journal.account),
                self.prompts,
                self.model.models.evaluator,
                tagged(TASK_TAG[spec.kind], clip(task, 30_000)),
                this.patch,
                finding,
                lambda review: journal.add(Reviewed(review=review)),
                this.pictures,
            )

    async def _next_round(self, last: RoundState, finding: Finding) -> None:
        state = self.journal.state
        if stall := state.stall:
            await self.agent.start_over(stall.reason)
        else:
            reason = self.prompts.note("vetoed", evidence=last.review.evidence) if last.review else finding.reason
            output = tagged("output", clip(finding.output, 8000)) if finding.output and not last.review else ""
            numbers = {"number": len(state.rounds) + 1, "rounds": self.journal.caps.rounds}
            self.agent.tell(self.prompts.note("not_done", reason=reason, output=output, **numbers))
        self.journal.add(RoundBegan(after_stall=stall is not None))
