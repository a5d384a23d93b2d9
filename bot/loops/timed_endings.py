"""The end of a tick's run: it is posted if it is news, and counted if it is a failure."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Self

from sqlmodel import Session

from bot.errors import LoopbotError
from bot.loops.endings import after_ending
from bot.parts import Parts
from bot.runs.entries import ToolRan
from bot.runs.family import family_of
from bot.runs.queue import read_journal
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Run
from bot.text import clip, tagged
from bot.threads.places import place_of
from bot.threads.roster import roster
from bot.threads.steering import pass_on_late_steering
from bot.timed.closing import Closing
from bot.timed.spec import Memory, fingerprint, place_for, remember
from bot.timed.until import judge

LONGEST_REPORT = 8000
_NEXT = re.compile(r"(?:^|(?<=NEW)|\n)[ \t*_`.]*NEXT:[ *_`]*(\d{1,6})[^\n]{0,20}\s*\Z")
_REMINDER = re.compile(r"\A[\s*_`]*REMINDER[*_`]*:[*_`]*\s*")
_NOTHING = re.compile(r"(?m:^\W*NOTHING[ _]NEW\W*$)|\A\W*(?i:nothing new)?\W*\Z")


@dataclass(frozen=True)
class Said:
    """The agent's last words, apart from the marks that are meant for the harness."""

    text: str
    reminder: bool
    minutes: int | None

    @classmethod
    def of(cls, words: str) -> Self:
        wait = _NEXT.search(words)
        text, reminders = _REMINDER.subn("", words[: wait.start()] if wait else words)
        return cls(text.strip(), bool(reminders), max(int(wait[1]), 1) if wait else None)

    def is_news(self, run: Run, memory: Memory) -> bool:
        if run.outcome["accepted"]:
            return _patch_of(run) != memory.patch
        return not _NOTHING.search(self.text) and (self.reminder or fingerprint(self.text) != memory.said)


async def after_tick_run(parts: Parts, item: Inbox, loop: Loop, run: Run) -> Work[None]:
    place, memory = await place_for(parts, loop), Memory.model_validate(loop.memory)
    said = await parts.db.transact(partial(_ready_to_tell, run_id=run.id, place=place))
    if run.ending != "answered" and not run.outcome["accepted"]:
        return partial(_fell_short, key=item.key, run=run, place=place, tell=await after_ending(parts, item))
    news, review, trouble = said.is_news(run, memory), None, ""
    if loop.spec["until_words"] and loop.state != "stopped":
        evidence = await parts.db.transact(partial(_evidence, run=run, report=said.text if news else memory.report))
        try:
            review = await judge(parts, loop, evidence)
        except LoopbotError as error:
            trouble = f"Its --until cannot be judged. {error}"
    tell = await after_ending(parts, item) if news else partial(pass_on_late_steering, run=run)

    def finish(session: Session) -> None:
        tell(session)
        closing = Closing(session, session.get_one(Loop, loop.id, with_for_update=True), item.key, place)
        remember(closing.loop, source=memory.fetched, patch=_patch_of(run) if run.patch else memory.patch)
        if news:
            remember(closing.loop, report=clip(said.text, LONGEST_REPORT), said=fingerprint(said.text))
        if trouble:
            closing.failed("failed", trouble, trouble)
        elif news:
            closing.found(run.ending or "", said.minutes)
        else:
            closing.found_nothing("nothing new", said.minutes)
        closing.heed(review)

    return finish


async def after_tick_family(parts: Parts, item: Inbox, loop: Loop, run: Run) -> Work[None]:
    """Its card is already in the channel, so its end is always told."""
    place = await place_for(parts, loop)
    place = place_of(run) if place.channel == run.channel else place
    await parts.db.transact(partial(_ready_to_tell, run_id=run.id, place=place))
    tell = await after_ending(parts, item)

    def finish(session: Session) -> None:
        tell(session)
        closing = Closing(session, session.get_one(Loop, loop.id, with_for_update=True), item.key, place)
        report = "\n".join(roster(session, family_of(session, run.id), reasons=True))
        remember(closing.loop, source=Memory.model_validate(closing.loop.memory).fetched, report=report)
        if run.ending == "stopped":
            closing.broke_off()
        elif any(child.ending == "done" for child in family_of(session, run.id).children):
            closing.found(run.ending or "")
        else:
            closing.failed(run.ending or "failed", "pilot", run.reason)

    return finish


def _ready_to_tell(session: Session, run_id: int, place: Place) -> Said:
    """Safe to repeat, since the words with their marks are kept."""
    run = session.get_one(Run, run_id)
    said = Said.of(words := run.outcome.get("marked") or run.outcome["summary"])
    run.outcome = run.outcome | {"summary": said.text, "marked": words}
    run.channel, run.thread_ts = place.channel, place.thread_ts
    return said


def _fell_short(session: Session, key: str, run: Run, place: Place, tell: Work[None]) -> None:
    closing = Closing(session, session.get_one(Loop, run.loop_id, with_for_update=True), key, place)
    ending = run.ending or "failed"
    # A model words the same stall or obstacle differently each time.
    way = ending if ending in ("stalled", "blocked") else run.reason
    if ending == "stopped":
        closing.broke_off()
    elif not closing.failed(ending, way, run.reason):
        pass_on_late_steering(session, run)
        return
    tell(session)


def _evidence(session: Session, run: Run, report: str) -> list[str]:
    given = [block["text"] for block in run.spec["background"] if block["text"].startswith(("<source>", "<trigger>"))]
    steps = [step for step in read_journal(session, run.id, ["tool_ran"]) if isinstance(step, ToolRan)]
    log = "\n".join(f"$ {clip(step.action, 500)}\n{clip(step.output, 3000)}" for step in steps[-10:])
    return given + [tagged(tag, text) for tag, text in (("commands", log), ("report", report)) if text]


def _patch_of(run: Run) -> str:
    """Only the changed lines count, since the code round them may have moved."""
    return fingerprint("\n".join(re.findall(r"(?m)^[-+].*", (run.patch or b"").decode(errors="replace"))))
