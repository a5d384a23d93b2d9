"""The end of a tick's run: it is posted if it is news, and counted if it is a failure."""

from functools import partial

from sqlmodel import Session

from bot.errors import LoopbotError
from bot.loops.endings import after_ending
from bot.parts import Parts
from bot.runs.family import family_of
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Run
from bot.text import clip
from bot.threads.places import place_of
from bot.threads.roster import roster
from bot.threads.steering import pass_on_late_steering
from bot.timed.closing import Closing
from bot.timed.spec import Memory, place_for, remember, words_mark
from bot.timed.talk import Said, patch_mark
from bot.timed.until import evidence_of, judge

LONGEST_REPORT = 8000


async def after_tick_run(parts: Parts, item: Inbox, loop: Loop, run: Run) -> Work[None]:
    place, memory = await place_for(parts, loop), Memory.model_validate(loop.memory)
    said = await parts.db.transact(partial(_ready_to_tell, run_id=run.id, place=place))
    if run.ending != "answered" and not run.outcome["accepted"]:
        return partial(_fell_short, key=item.key, run=run, place=place, tell=await after_ending(parts, item))
    news, review, trouble = said.is_news(run, memory), None, ""
    if loop.spec["until_words"] and loop.state != "stopped":
        evidence = await parts.db.transact(partial(evidence_of, run=run, report=said.text if news else memory.report))
        try:
            review = await judge(parts, loop, evidence)
        except LoopbotError as error:
            trouble = f"Its --until cannot be judged. {error}"
    tell = await after_ending(parts, item) if news else partial(pass_on_late_steering, run=run)

    def finish(session: Session) -> None:
        tell(session)
        closing = Closing(session, session.get_one(Loop, loop.id), item.key, place)
        remember(closing.loop, source=memory.fetched, patch=patch_mark(run) if run.patch else memory.patch)
        if news:
            remember(closing.loop, report=clip(said.text, LONGEST_REPORT), said=words_mark(said.text))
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
        closing = Closing(session, session.get_one(Loop, loop.id), item.key, place)
        family = family_of(session, run.id)
        report = "\n".join(roster(session, family, reasons=True))
        remember(closing.loop, source=Memory.model_validate(closing.loop.memory).fetched, report=report)
        if run.ending == "stopped":
            closing.broke_off()
        elif any(child.ending == "done" for child in family.children):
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
    closing = Closing(session, session.get_one(Loop, run.loop_id), key, place)
    ending = run.ending or "failed"
    # A model words the same stall or obstacle differently each time.
    way = ending if ending in ("stalled", "blocked") else run.reason
    if ending == "stopped":
        closing.broke_off()
    elif not closing.failed(ending, way, run.reason):
        pass_on_late_steering(session, run)
        return
    tell(session)
