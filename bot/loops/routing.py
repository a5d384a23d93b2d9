"""Which loop an item of the inbox belongs to."""

from functools import partial

from sqlmodel import Session

from bot.children import after_handing_out
from bot.feedback.admission import after_proposal, after_triage
from bot.feedback.arrival import after_labels, fetch_files
from bot.feedback.questions import after_questions
from bot.feedback.revisions import after_withdrawal
from bot.loops.endings import after_child, after_ending
from bot.loops.ticks import after_tick
from bot.loops.timed_endings import after_tick_family, after_tick_run
from bot.parts import Handlers, Parts
from bot.routines.lifecycle import CLOCK, TIMED, stop_digests_of
from bot.routines.notices import after_notice
from bot.skills.names import TICK, UPKEEP
from bot.store.brake import mind_the_brake
from bot.store.database import Work, ring
from bot.store.inbox_worker import Effect
from bot.store.tables import Inbox, Loop, Run
from bot.threads.pictures import after_pictures
from bot.threads.places import run_with_loop


async def after_run(parts: Parts, item: Inbox) -> Effect | None:
    def load(session: Session) -> tuple[Run, Loop | None]:
        mind_the_brake(session)  # an ending may push, and open a pull request
        return run_with_loop(session, item.payload["run"])

    run, loop = await parts.db.transact(load)
    if run.parent_id:
        return await after_child(parts, run)
    if not (loop and loop.kind in TIMED and (run.orders or run.spec.get("skill") in (TICK, UPKEEP))):
        return await after_ending(parts, item)
    effect = await (after_tick_family if run.orders else after_tick_run)(parts, item, loop, run)

    def finish(session: Session) -> None:
        effect(session)
        ring(session, CLOCK)

    return finish


async def after_unwatching(parts: Parts, item: Inbox) -> Work[None]:
    return partial(stop_digests_of, watch_id=item.payload["loop"])


HANDLERS: Handlers = {
    "tick": after_tick,
    "ending": after_run,
    "family": after_handing_out,
    "unwatched": after_unwatching,
    "pictures": after_pictures,
    "notice": after_notice,
    "files": fetch_files,
    "labelled": after_labels,
    "triaged": after_triage,
    "questions": after_questions,
    "proposed": after_proposal,
    "withdrawn": after_withdrawal,
}
