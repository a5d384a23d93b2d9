"""What a run's ending leads to: a branch, a pull request, a reply, and room for the next report."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from sqlmodel import Session

from bot.children import advance, note_what_children_heard
from bot.errors import LoopbotError, Unavailable
from bot.feedback.fixes import note_finished_fix, start_fixes
from bot.parts import Parts
from bot.pulls.answering import reply_to_reviewers
from bot.pulls.publishing import BranchMoved, keep_pull, publish, worth_publishing
from bot.room import room_for_pulls
from bot.runs.queue import CARDS
from bot.slack.outbox import post
from bot.store.database import Work, ring
from bot.store.inbox import notify
from bot.store.tables import Inbox, Report, Run
from bot.threads import replies
from bot.threads.cards import show_card
from bot.threads.places import is_shared, place_for_code, place_of, require_thread, where
from bot.threads.replies import tell
from bot.threads.results import Result, load_result
from bot.threads.steering import pass_on_late_steering
from bot.triage.states import State
from bot.values import day_of
from bot.workspace.mirror import PushRejected

ROOM_SECONDS = 10


async def after_ending(parts: Parts, item: Inbox) -> Work[None]:
    result, loop = await parts.db.transact(partial(load_result, run_id=item.payload["run"]))
    run = result.run
    require_thread(run, item.created)
    if result.family and result.family.busy:
        raise Unavailable("Its children have yet to end.", retry_after=0.2)
    if not result.family and worth_publishing(result.outcome, run.ending):
        result = await _published(parts, result)
    replied = await reply_to_reviewers(parts, result)

    answer = await asyncio.to_thread(replies.answer, result)
    place = place_of(run)
    shared = await is_shared(parts, place.channel)
    guests = shared or await parts.directory.has_guests(place.channel)
    details = await place_for_code(parts, run, loop) if shared or result.outcome.base or result.family else place

    def conclude(session: Session) -> None:
        show_card(session, parts, run.id, guests)
        if details != place and not shared:
            post(session, f"status:{run.id}", place, replies.status_only(result, where(details.channel)))
        tell(session, f"result:{run.id}", details, result, answer)
        origin = result.spec.origin
        if origin and origin.channel != details.channel and (shared or result.only_an_answer or details == place):
            link = parts.slack.permalink(**origin.model_dump())
            post(session, f"offer:{run.id}", details, replies.offer_to_share(result, link))
        if result.pull:
            keep_pull(session, result.pull)
        if replied:
            replied(session)
        if run.report_id:
            session.get_one(Report, run.report_id).state = State.PROPOSED if result.pull else State.UNFIXED
            start_fixes(session, parts)
        elif result.pull:
            note_finished_fix(session, result.pull)
        if result.family:
            note_what_children_heard(session, run)
        pass_on_late_steering(session, run)

    return conclude


async def after_child(parts: Parts, child: Run) -> Work[None]:
    """It publishes, and says nothing: its parent speaks for the family."""

    def load(session: Session) -> tuple[Result, Run, int]:
        result, _ = load_result(session, child.id)
        return result, session.get_one(Run, child.parent_id), room_for_pulls(session, parts.config, child.repo)

    result, parent, room = await parts.db.transact(load)
    if worth_publishing(result.outcome, child.ending):
        if not (room or parent.ending):  # other work took its room meanwhile
            raise Unavailable("Too many pull requests await review.", retry_after=ROOM_SECONDS)
        result = await _published(parts, result) if room else replace(result, unpublished="Too many await review.")

    def conclude(session: Session) -> None:
        run = session.get_one(Run, child.id)
        run.channel, run.thread_ts = parent.channel, parent.thread_ts  # for news of it, and for another try
        if result.pull:
            keep_pull(session, result.pull)
        if result.unpublished:
            run.reason = f"It has no pull request. {result.unpublished} {run.reason}"
        advance(session, parts, parent.id)
        start_fixes(session, parts)  # its room may have come free
        run.card_stale = True
        ring(session, CARDS)

    return conclude


async def _published(parts: Parts, result: Result) -> Result:
    try:
        return replace(result, pull=await publish(parts, result.run))
    except Unavailable:
        raise
    except LoopbotError as error:
        if isinstance(error, PushRejected):
            daily = f"push/{result.run.repo}/{day_of(time.time())}"
            await parts.db.transact(partial(notify, key=daily, text=str(error)))
        return replace(result, unpublished=str(error), overtaken=isinstance(error, BranchMoved))
