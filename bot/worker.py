"""Continues a run: takes its lease, fits out a runner, watches for a stop, and records how it left off."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass
from functools import partial

from bot.agent.round import Agent
from bot.agent.toolbox import Toolbox
from bot.agent.workbench import Workbench
from bot.config import Config
from bot.errors import LoopbotError, Unavailable
from bot.examiner import Examiner
from bot.gates.done import Ending
from bot.model.client import Model
from bot.model.failures import BadAnswer, CapReached, OutOfBudget, RequestRejected
from bot.prompts import Prompts
from bot.runner import Runner
from bot.runs.journal import Journal, LeaseLost
from bot.runs.queue import bell_of, read_journal
from bot.runs.sequel import predecessor_of
from bot.runs.spec import RunSpec
from bot.runs.turnstile import Turnstile
from bot.skills.guidance import house_rules
from bot.skills.library import BROWSER, Library, has_pages, names
from bot.skills.sources import Commit
from bot.store.database import Database
from bot.verify.bench import Bench
from bot.verify.benches import Benches
from bot.verify.check import Check
from bot.verify.judges import CheckJudge, Judge, ProofJudge, TestsJudge
from bot.verify.prover import Prover

log = logging.getLogger(__name__)

LISTEN_SECONDS = 1
MENDING_SECONDS = 3600


@dataclass
class Worker:
    db: Database
    config: Config
    model: Model
    prompts: Prompts
    benches: Benches

    def __post_init__(self) -> None:
        self._turnstile = Turnstile(self.db)

    async def continue_run(self, run_id: int) -> None:
        if not (journal := await Journal.claim(self._turnstile, run_id)):
            return
        try:
            await self._attend(journal)
        except LeaseLost:
            log.warning("run %s: left to another worker", run_id)

    async def _attend(self, journal: Journal) -> None:
        try:
            ending = await self._supervise(journal)
        except asyncio.CancelledError:
            await journal.release()
            raise
        except LeaseLost:
            raise
        except Unavailable as outage:
            if journal.run.channel:
                log.info("run %s waits: %s", journal.run.id, outage)
                await journal.wait_for(outage)
                return
            ending = _ending_for(outage)
        except Exception as error:
            ending = _ending_for(error)
        await journal.end(ending)
        log.info("run %s ended %s", journal.run.id, ending.name)

    async def _supervise(self, journal: Journal) -> Ending:
        """Run, while listening for a stop or a steer, also in the middle of a call or a command."""
        with self.db.listen(bell_of(journal.run.id)) as bell:
            stopped_by = await journal.listen()
            work = asyncio.create_task(self._run(journal))
            work.add_done_callback(lambda _: bell.rung.set())
            try:
                while not stopped_by:
                    await bell.wait(LISTEN_SECONDS)
                    if work.done():
                        return work.result()
                    stopped_by = await journal.listen()
            finally:
                work.cancel()
                await asyncio.gather(work, return_exceptions=True)
        return Ending(name="stopped", reason=f"It was stopped by {stopped_by}.")

    async def _run(self, journal: Journal) -> Ending:
        predecessor = await self.db.transact(
            partial(predecessor_of, run_id=journal.run.follows, sequel=journal.spec.sequel)
        )
        earlier = journal.state.began or predecessor
        bench, lack = await self._bench(journal, earlier.base if earlier else None)
        library, rules = await self._skills(journal.spec, bench)
        if predecessor and (predecessor.conversation or predecessor.retry) and not journal.state.began:
            await self._keep_skills(journal)
        judge = self._judge(journal.spec, bench, lack)
        examiner = Examiner(journal, judge, bench, library, self.config.sandbox.command_seconds)
        async with Workbench(journal, bench) as workbench:
            agent = Agent(journal, self.model, self.prompts, Toolbox(journal, workbench, library, rules, self.prompts))
            return await Runner(journal, agent, examiner, self.model, self.prompts, predecessor).run()

    async def _skills(self, spec: RunSpec, bench: Bench | None) -> tuple[Library, str]:
        """The skills on offer, and the repository's rules. A commit that a stranger may have written gives neither."""
        library, rules = Library(), ""
        await library.add_folder(self.config.skills)
        if bench:
            commit = await Commit.of(bench.mirror, await bench.mirror.resolve() if spec.start else bench.base)
            await library.add_commit(commit)
            if self.benches.workspaces.chromium and (has_pages(commit) or names(spec.task, BROWSER)):
                await library.add_browser()
            rules = await house_rules(commit, self.prompts)
        for path, fault in library.broken.items():
            log.warning("the skill %s is left out: %s", path, fault)
        return library, rules

    async def _keep_skills(self, journal: Journal) -> None:
        """Work that goes on from an earlier run's stays under the terms of the skills that it used."""
        follows = journal.run.follows
        assert follows
        if not journal.state.skills:
            journal.add(*await self.db.transact(partial(read_journal, run_id=follows, kinds=("skill_used",))))

    async def _bench(self, journal: Journal, base: str | None) -> tuple[Bench | None, str]:
        """The bench, and a note for the agent on what it lacks."""
        spec, began = journal.spec, journal.state.began
        if not spec.repo or (began and not began.base):
            return None, self.prompts.note("no_checkout", why="No repository is set for this channel.")
        await journal.flush("Preparing the repository")
        repo = self.config.repo(spec.repo)
        open_bench = partial(self.benches.open, base=base or spec.start, trusted=spec.start is None)
        try:
            return await open_bench(repo), ""
        except LoopbotError as error:
            trouble = error
        if spec.kind == "turn":  # a question can be answered with less
            with contextlib.suppress(LoopbotError):
                bare = repo.model_copy(update={"setup": "true", "services": []})
                return await open_bench(bare), self.prompts.note("no_setup")
            if not began:
                return None, self.prompts.note("no_checkout", why=f"Tell the person why: {trouble}")
        if isinstance(trouble, Unavailable):
            raise trouble
        raise Unavailable(str(trouble), retry_after=MENDING_SECONDS, needs_operator=True)

    def _judge(self, spec: RunSpec, bench: Bench | None, lack: str) -> Judge:
        if bench and spec.kind == "fix":
            return ProofJudge(Prover(bench))
        if bench and (goal := spec.goal):
            bounds = {"at_least": goal.at_least, "at_most": goal.at_most}
            check = Check(bench, goal.command, allow=goal.allow, seconds=self.config.sandbox.command_seconds, **bounds)
            return CheckJudge(check, bench.base, goal.command, goal.target, goal.at_most is not None, self.prompts)
        is_goal = spec.kind == "goal"
        return TestsJudge(Prover(bench) if bench else None, self.prompts.note("no_check") if is_goal else lack, is_goal)


def _ending_for(error: Exception) -> Ending:
    match error:
        case CapReached() | OutOfBudget():
            return Ending(name="capped", reason=str(error))
        case BadAnswer() | RequestRejected() | Unavailable(needs_operator=False):
            return Ending(name="failed", reason=str(error))
        case LoopbotError():
            return Ending(name="blocked", reason=str(error))
    log.error("a run failed", exc_info=error)
    return Ending(name="failed", reason=f"Loopbot hit an error of its own ({type(error).__name__}); its log has more.")
