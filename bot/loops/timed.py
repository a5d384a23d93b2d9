"""One tick. The cheapest step comes first: the source, the check that ends it, the --if, and only then the model."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import Session, col, func, select

from bot import schedule
from bot.chores.issues import look_for_issues
from bot.chores.upgrades import look_for_upgrades
from bot.errors import LoopbotError
from bot.gates.caps import RunCaps
from bot.model.request import text_block
from bot.parts import Parts
from bot.room import room_for_work
from bot.runs.goals import title_from
from bot.runs.queue import start_run
from bot.runs.spec import RunSpec
from bot.schedule.times import local
from bot.skills.names import TICK, TRIAGE, UPGRADE, UPKEEP
from bot.slack.content import code, escape
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Pull, Run
from bot.text import clip, counted, headline, tagged
from bot.threads.places import branch_for
from bot.timed.closing import Closing, Step
from bot.timed.scripts import open_scripts
from bot.timed.sources import fetch
from bot.timed.spec import Memory, TimedSpec, fingerprint, place_for, remember, without_timings
from bot.timed.until import judge
from bot.workspace.checkout import CommandResult

PRIORITY = 6  # nobody is waiting
LONGEST_DATA = 60_000
LONGEST_OUTPUT = 20_000


def describe(loop: Loop) -> str:
    spec = TimedSpec.model_validate(loop.spec)
    return f"{loop.kind} " + (escape(headline(spec.text)) or code(headline(spec.script or "")))


async def tick(parts: Parts, loop: Loop, item: Inbox) -> Work[None]:
    place = await place_for(parts, loop)
    try:
        step = await _Tick(parts, loop, TimedSpec.model_validate(loop.spec)).look()
    except LoopbotError as error:  # an outage too: the next tick is the retry
        step = partial(_trouble, reason=str(error))

    def finish(session: Session) -> None:
        current = session.get_one(Loop, loop.id, with_for_update=True)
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
        if spec.commands and (step := await self._run_commands(data, seen)):
            return step
        if spec.chore and spec.repo:
            return await self._do_chore(spec.repo, seen)
        mark = await asyncio.to_thread(fingerprint, data)
        if spec.source and not spec.condition and (not data or mark == Memory.model_validate(self.loop.memory).source):
            return await self._judged(partial(_same_data, mark=mark), seen if not data else [])
        if waiting := await parts.db.transact(self._too_many_pulls):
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

    async def _run_commands(self, data: str, seen: list[str]) -> Step | None:
        """None if the model is to be woken."""
        spec = self.spec
        async with open_scripts(self.parts, spec.repo, data) as scripts:
            if spec.until_check and not (check := await scripts.run("--until", spec.until_check)).exit_code:
                return lambda closing: closing.end(f"{code(headline(spec.until_check or ''))} passes.", check.output)
            if spec.condition:
                if (trigger := await scripts.run("--if", spec.condition)).exit_code:
                    return lambda closing: closing.found_nothing("its --if said no")
                seen += [tagged("trigger", clip(trigger.output, LONGEST_OUTPUT))] * bool(trigger.output.strip())
            if not spec.script:
                return None
            result = await scripts.run("--run", spec.script)
        output = without_timings(clip(result.output, LONGEST_DATA))
        seen.append(tagged("output", f"{clip(output, LONGEST_OUTPUT)}\n(exit status {result.exit_code})"))
        mark = await asyncio.to_thread(lambda: fingerprint(without_timings(result.output)))
        return await self._judged(partial(self._report_script, result=result, mark=mark), seen)

    async def _judged(self, step: Step, evidence: list[str]) -> Step:
        review = await judge(self.parts, self.loop, evidence)

        def both(closing: Closing) -> None:
            step(closing)
            closing.heed(review)

        return both

    def _report_script(self, closing: Closing, result: CommandResult, mark: str) -> None:
        memory, spec = Memory.model_validate(closing.loop.memory), self.spec
        title = f"*L{self.loop.id}* {escape(headline(spec.text)) or code(headline(spec.script or ''))}"
        recovered = memory.last == "failed"
        remember(closing.loop, said=mark)
        if status := result.exit_code:
            reason = f"Its command exited with {status}."
            if closing.failed("failed", clip(result.output, 2000), reason):
                closing.say(f":warning: {title} exited with {status}.", result.output)
        elif recovered or (result.output.strip() and mark != memory.said):
            closing.say(f"{title} works again." if recovered else title, result.output)
            closing.found("reported")
        else:
            closing.found_nothing("nothing new")

    def _too_many_pulls(self, session: Session) -> int:
        ours = select(Run.id).where(Run.loop_id == self.loop.id)
        waiting = session.exec(select(func.count()).where(Pull.state == "open", col(Pull.run_id).in_(ours))).one()
        return waiting if waiting >= self.parts.config.caps.open_pull_requests else 0

    def _wake_model(self, closing: Closing, seen: list[str], mark: str) -> None:
        loop, place, title = closing.loop, closing.place, title_from(self.spec.text)
        spec = RunSpec(
            kind="turn",
            task=self.spec.text,
            title=title,
            repo=self.spec.repo,
            caps=RunCaps.of(self.parts.config.caps),
            background=[text_block(text) for text in (*self._briefing(loop), *seen)],
            branch=branch_for(title, f"{loop.created}/{closing.key}"),
            quiet=True,
            skill=UPKEEP if self.spec.chore else TICK,
        )
        links = {"loop_id": loop.id, "person": loop.owner, "channel": place.channel, "thread_ts": place.thread_ts}
        start_run(closing.session, spec, priority=PRIORITY, **links)
        remember(loop, fetched=mark)

    def _briefing(self, loop: Loop) -> list[str]:
        note, when = self.parts.prompts.note, schedule.Schedule.model_validate(loop.schedule)
        facts = {"now": f"{local(time.time(), when.zone)} ({when.zone})", "when": schedule.describe(when)}
        last = loop.last_tick
        notes = [note("tick_later", last=local(last, when.zone), **facts) if last else note("tick_first", **facts)]
        if when.paced:
            notes.append(note("tick_pace"))
        if self.spec.until_words:
            notes.append(note("tick_until", condition=self.spec.until_words))
        if report := Memory.model_validate(loop.memory).report:
            notes.append(tagged("last_report", report))
        return notes


def _same_data(closing: Closing, mark: str) -> None:
    remember(closing.loop, source=mark)
    closing.found_nothing("nothing new from its source")


def _trouble(closing: Closing, reason: str) -> None:
    if closing.failed("failed", reason, reason):
        closing.say(f":warning: *L{closing.loop.id} failed.* {escape(clip(reason, 1500))}")
