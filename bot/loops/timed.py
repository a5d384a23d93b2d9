"""One tick. The cheapest step comes first: the source, the check that ends it, the --if, and only then the model."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import Session

from bot.chores.issues import look_for_issues
from bot.chores.upgrades import look_for_upgrades
from bot.errors import LoopbotError
from bot.gates.caps import RunCaps
from bot.model.failures import OutOfBudget
from bot.model.request import text_block
from bot.parts import Parts
from bot.room import open_pulls_of, room_for_work
from bot.runs.goals import title_from
from bot.runs.queue import start_run
from bot.runs.spec import RunSpec
from bot.skills.names import TICK, TRIAGE, UPGRADE, UPKEEP
from bot.slack.content import escape
from bot.store.database import Work
from bot.store.tables import Inbox, Loop
from bot.text import clip, counted, tagged
from bot.threads.branches import branch_for
from bot.timed.closing import Closing, Step
from bot.timed.scripts import run_commands
from bot.timed.sources import fetch
from bot.timed.spec import Memory, TimedSpec, place_for, remember, words_mark
from bot.timed.talk import briefing
from bot.timed.until import with_verdict

PRIORITY = 6  # nobody is waiting
LONGEST_DATA = 60_000


def describe(loop: Loop) -> str:
    return f"{loop.kind} {TimedSpec.model_validate(loop.spec).title}"


async def tick(parts: Parts, loop: Loop, item: Inbox) -> Work[None]:
    place = await place_for(parts, loop)
    try:
        step = await _Tick(parts, loop, TimedSpec.model_validate(loop.spec)).look()
    except OutOfBudget:  # no fault of the loop's, and the ledger has told its owner
        step = partial(Closing.found_nothing, how="it may spend nothing just now")
    except LoopbotError as error:  # an outage too: the next tick is the retry
        step = partial(_trouble, reason=str(error))

    def finish(session: Session) -> None:
        current = session.get_one(Loop, loop.id)
        if current.state != "stopped":
            remember(current, asked_by_hand=item.payload["manual"])
            step(Closing(session, current, item.key, place))
            current.last_tick = time.time()

    return finish


@dataclass
class _Tick:
    parts: Parts
    loop: Loop
    spec: TimedSpec

    async def look(self) -> Step:
        parts, spec = self.parts, self.spec
        if not await parts.gatekeeper.allowed(self.loop.owner, "command"):
            raise LoopbotError("Its owner may no longer direct me. Stop it, and start it again as someone who may.")
        if spec.until_time and time.time() >= spec.until_time:
            return lambda closing: closing.end("Its time is up.")
        data = await fetch(parts.config, parts.settings, spec.source) if spec.source else ""
        seen = [tagged("source", clip(data, LONGEST_DATA) or "(empty)")] if spec.source else []
        if spec.commands and (step := await run_commands(parts, self.loop, data, seen)):
            return step
        if spec.chore and spec.repo:
            return await self._do_chore(spec.repo, seen)
        mark = await asyncio.to_thread(words_mark, data)
        if spec.source and not spec.condition and (not data or mark == Memory.model_validate(self.loop.memory).source):
            return await with_verdict(parts, self.loop, partial(_same_data, mark=mark), seen if not data else [])
        waiting = await parts.db.transact(partial(open_pulls_of, loop_id=self.loop.id))
        if waiting >= parts.config.caps.open_pull_requests:
            return lambda closing: closing.found_nothing(f"{counted(waiting, 'pull request')} of it await review")
        return partial(self._wake_model, seen=seen, mark=mark)

    async def _do_chore(self, repo: str, seen: list[str]) -> Step:
        parts, memory = self.parts, Memory.model_validate(self.loop.memory)
        if self.spec.chore == UPGRADE:
            return await look_for_upgrades(parts, repo)
        if self.spec.chore == TRIAGE:
            return await look_for_issues(parts, self.loop, repo)
        tip = await (await parts.benches.workspaces.mirror(parts.config.repo(repo))).resolve()
        if tip == memory.fetched:
            return lambda closing: closing.found_nothing("the repository has not changed")
        if not await parts.db.transact(partial(room_for_work, config=parts.config, repo=repo)):
            return Closing.found_no_room
        since = parts.prompts.note("upkeep_since" if memory.source else "upkeep_first", commit=memory.source)
        return partial(self._wake_model, seen=[*seen, since], mark=tip)

    def _wake_model(self, closing: Closing, seen: list[str], mark: str) -> None:
        loop, title = closing.loop, title_from(self.spec.text)
        spec = RunSpec(
            kind="turn",
            task=self.spec.text,
            title=title,
            repo=self.spec.repo,
            caps=RunCaps.of(self.parts.config.caps),
            background=[text_block(text) for text in (*briefing(self.parts.prompts, loop), *seen)],
            branch=branch_for(title, f"{loop.created}/{closing.key}"),
            quiet=True,
            skill=UPKEEP if self.spec.chore else TICK,
        )
        start_run(closing.session, spec, priority=PRIORITY, **closing.run_columns)
        remember(loop, fetched=mark)


def _same_data(closing: Closing, mark: str) -> None:
    remember(closing.loop, source=mark)
    closing.found_nothing("nothing new from its source")


def _trouble(closing: Closing, reason: str) -> None:
    if closing.failed("failed", reason, reason):
        closing.say(f":warning: *L{closing.loop.id} failed.* {escape(clip(reason, 1500))}")
