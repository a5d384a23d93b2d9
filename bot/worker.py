"""Continues a run: takes its lease, fits out a runner, watches for a stop, and records how it left off."""

import asyncio
import errno
import logging
import os
from dataclasses import dataclass
from functools import partial

from bot.agent.round import Agent
from bot.agent.toolbox import Toolbox
from bot.agent.workbench import Workbench
from bot.config import Config
from bot.errors import LoopbotError, Unavailable
from bot.examining.examiner import Examiner
from bot.examining.outfit import Outfitter
from bot.gates.done import Ending
from bot.model.client import Model
from bot.model.failures import BadAnswer, CapReached, OutOfBudget, RequestRejected
from bot.prompts import Prompts
from bot.runner import Runner
from bot.runs.entries import SkillUsed
from bot.runs.family import AwaitsChildren, family_of
from bot.runs.journal import Journal, LeaseLost
from bot.runs.queue import bell_of, read_journal
from bot.runs.sequel import predecessor_of
from bot.runs.turnstile import Turnstile
from bot.skills.names import DISPATCH
from bot.store.database import Database
from bot.tasks import cancel
from bot.verify.benches import Benches

log = logging.getLogger(__name__)

LISTEN_SECONDS = 1
FULL_DISK = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))
FULL_DISK_SECONDS = 120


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
        except AwaitsChildren:
            await journal.wait_for_children()
            return
        except Exception as error:
            trouble = _as_outage(error)
            if isinstance(trouble, Unavailable) and journal.run.channel:
                log.info("run %s waits: %s", journal.run.id, trouble)
                await journal.wait_for(trouble)
                return
            ending = _ending_for(trouble)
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
                await cancel(work)
        return Ending(name="stopped", reason=f"It was stopped by {stopped_by}.")

    async def _run(self, journal: Journal) -> Ending:
        run, spec = journal.run, journal.spec
        family = await self.db.transact(partial(family_of, parent_id=run.id)) if run.orders else None
        if family and not family.over:
            raise AwaitsChildren
        if family and ((ending := family.ending()).name != "done" or spec.kind != "goal"):
            return ending

        predecessor = await self.db.transact(partial(predecessor_of, run_id=run.follows, sequel=spec.sequel))
        earlier = journal.state.began or predecessor
        outfitter = Outfitter(journal, self.config, self.prompts, self.benches)
        bench, judge = await outfitter.bench_and_judge(earlier.base if earlier else None)
        library, rules = await outfitter.skills(bench, has_patch=bool(earlier and earlier.patch))
        goes_on = predecessor and (predecessor.conversation or predecessor.retry)
        if (source := run.follows if goes_on else run.parent_id) and not journal.state.began:
            await self._keep_skills(journal, source)
        seconds = self.config.sandbox.command_seconds
        examiner = Examiner(journal, judge, bench, library, self.model, self.prompts, predecessor, seconds)
        async with Workbench(journal, bench) as workbench:
            toolbox = Toolbox(journal, workbench, library, rules, self.prompts, self.config.caps.children)
            runner = Runner(journal, Agent(journal, self.model, self.prompts, toolbox, predecessor), examiner)
            return await (runner.conclude(family.patch) if family else runner.run())

    async def _keep_skills(self, journal: Journal, source: int) -> None:
        """Work that goes on from another run's stays under the terms of the skills that it used."""
        if not journal.state.skills:
            used = await self.db.transact(partial(read_journal, run_id=source, kinds=("skill_used",)))
            journal.add(*(entry for entry in used if isinstance(entry, SkillUsed) and entry.terms.name != DISPATCH))


def _as_outage(error: Exception) -> Exception:
    """A full disk is also met by git and cp, which tell of it only in words."""
    if isinstance(error, OSError | LoopbotError) and any(words in str(error) for words in FULL_DISK):
        text = "The disk that holds LOOPBOT_HOME is full. Free some space, and the work goes on."
        return Unavailable(text, retry_after=FULL_DISK_SECONDS, needs_operator=True)
    return error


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
