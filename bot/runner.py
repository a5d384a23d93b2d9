"""THE loop: a round, the evidence, the three gates, an ending.

Each stage first asks the journal whether it has already happened, so starting and resuming are the same code.
"""

from dataclasses import dataclass

from bot.agent.round import Agent
from bot.examining.examiner import Examiner
from bot.gates import done
from bot.gates.done import Ending
from bot.runs.entries import Examined, Gathered
from bot.runs.family import AwaitsChildren
from bot.runs.journal import Journal
from bot.runs.state import RoundState


@dataclass
class Runner:
    journal: Journal
    agent: Agent
    examiner: Examiner

    async def run(self) -> Ending:
        journal, state = self.journal, self.journal.state
        if state.rounds:
            await self.agent.resume()
        elif (check := await self.examiner.begin()) and (ending := done.before_work(check)):
            return ending
        else:
            self.agent.first_round()

        while True:
            this = state.rounds[-1]
            if not this.handover:
                async with journal.on_the_clock():
                    journal.add(await self.agent.work())
            assert this.handover
            if state.dispatches:
                raise AwaitsChildren
            if ending := await self._judge(this):
                return ending
            if state.stall and state.stall.final:
                return Ending(name="stalled", reason=f"It stalled twice; the second time, {state.stall.reason}.")
            if cap := this.handover.cap or journal.caps.out_of_rounds(len(state.rounds)):
                return Ending(name="capped", reason=cap)
            await self.agent.next_round()

    async def conclude(self, patch: bytes) -> Ending:
        """A goal whose children are all done is reached only if their work, taken together, passes its own gates."""
        this = self.journal.state.rounds[-1]
        self.journal.add(Gathered(patch=patch))
        if (ending := await self._judge(this)) and ending.name == "done":
            return Ending(name="done", reason=f"Each part is done, and together they reach the goal. {ending.reason}")
        assert this.finding
        why = this.review.evidence if this.review else this.finding.reason
        return Ending(name="blocked", reason=f"Each part is done, but together they do not reach the goal. {why}")

    async def _judge(self, this: RoundState) -> Ending | None:
        """The gate of done: the evidence, and the evaluator where that passes."""
        if not this.finding:
            self.journal.add(Examined(finding=await self.examiner.examine(this)))
        assert this.handover and this.finding
        if done.needs_evaluator(this.finding, cut_short=not this.handover.last_words) and not this.review:
            await self.examiner.review(this, this.finding)
        return done.after_round(this.finding, this.review, this.handover.last_words)
