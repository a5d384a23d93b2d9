"""What a run's ending leads to: a branch, a pull request, a reply, and room for the next report."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from sqlmodel import Session

from bot.children import advance, note_what_children_heard
from bot.errors import LoopbotError, Unavailable
from bot.feedback.fixes import start_fixes
from bot.model.accounts import day_of
from bot.model.spending import spent_by_run
from bot.parts import Parts
from bot.pulls.answering import reply_to_reviewers
from bot.pulls.history import pull_of
from bot.pulls.publishing import BranchMoved, keep_pull, publish, worth_publishing
from bot.room import room_for_pulls
from bot.runs.family import family_of
from bot.runs.queue import CARDS
from bot.runs.receipt import receipt
from bot.runs.spec import Outcome, RunSpec
from bot.slack import content
from bot.slack.content import Content
from bot.slack.outbox import Place, attach, post
from bot.store.database import Work, ring
from bot.store.inbox import notify
from bot.store.tables import Inbox, Loop, Report, Run
from bot.threads import replies
from bot.threads.cards import has_guests, show_card
from bot.threads.places import adopt_threads, aside, place_of
from bot.threads.replies import Result
from bot.threads.roster import roster
from bot.threads.steering import pass_on_late_steering
from bot.triage.states import State
from bot.workspace.mirror import PushRejected

MOST_MESSAGES = 4  # a longer answer goes on in a file
CARD_SECONDS = 30  # how long a reply waits for the status card that it should stand under
ROOM_SECONDS = 10


async def after_ending(parts: Parts, item: Inbox) -> Work[None]:
    result, loop = await parts.db.transact(partial(load_result, run_id=item.payload["run"]))
    run = result.run
    if not (run.thread_ts or result.spec.quiet) and time.time() < item.created + CARD_SECONDS:
        raise Unavailable("Its status card is not posted yet.", retry_after=0.2)
    if result.family and result.family.busy:
        raise Unavailable("Its children have yet to end.", retry_after=0.2)
    if not result.family and worth_publishing(result.outcome, run.ending):
        result = await _published(parts, result)
    replied = await reply_to_reviewers(parts, result)

    answer = await asyncio.to_thread(replies.answer, result)
    place = details = place_of(run)
    guests = await has_guests(parts, place.channel)
    if guests and (result.outcome.base or result.family):
        reader = loop.owner if loop else run.person
        details = Place(await aside(parts, place.channel, loop.spec.get("report_to") if loop else None, reader or ""))

    def conclude(session: Session) -> None:
        show_card(session, parts, run.id, guests)
        if details != place:
            told = content.person if details.channel == reader else content.channel
            post(session, f"status:{run.id}", place, replies.status_only(result, told(details.channel)))
        tell(session, f"result:{run.id}", details, result, answer)
        origin = result.spec.origin
        if origin and origin.channel != details.channel and (result.only_an_answer or details == place):
            link = parts.slack.permalink(**origin.model_dump())
            post(session, f"offer:{run.id}", details, replies.offer_to_share(result, link))
        if result.pull:
            keep_pull(session, result.pull)
        if replied:
            replied(session)
        if run.report_id:
            session.get_one(Report, run.report_id).state = State.PROPOSED if result.pull else State.UNFIXED
            start_fixes(session, parts)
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
        run = session.get_one(Run, child.id, with_for_update=True)
        if result.pull:
            keep_pull(session, result.pull)
            run.channel, run.thread_ts = parent.channel, parent.thread_ts  # where news of it will go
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


def load_result(session: Session, run_id: int) -> tuple[Result, Loop | None]:
    adopt_threads(session)
    run = session.get_one(Run, run_id)
    spec, outcome = RunSpec.model_validate(run.spec), Outcome.model_validate(run.outcome)
    loop = session.get(Loop, run.loop_id) if run.loop_id else None
    result = Result(run, spec, outcome, receipt(run, spent_by_run(session, run_id)))
    if run.orders:
        family = family_of(session, run.id)
        result = replace(result, family=family, roster=roster(session, family, reasons=True))
    return result, loop


def tell(session: Session, key: str, place: Place, result: Result, answer: list[Content]) -> None:
    run = result.run
    for number, part in enumerate(answer if len(answer) <= MOST_MESSAGES else answer[:1]):
        post(session, f"{key}:answer:{number}", place, part)
    if len(answer) > MOST_MESSAGES:
        attach(session, f"{key}:answer", place, "answer.md", result.outcome.summary.encode(), "The whole answer")
    if result.only_an_answer:
        return
    post(session, key, place, replies.account(result))
    for own in result.family.children if result.family else [] if result.pull else [run]:
        if own.patch and not (own.parent_id and pull_of(session, own.repo, own.spec["branch"])):
            attach(session, f"{key}:patch:{own.id}", place, f"R{own.id}.patch", own.patch, "The patch, for git apply")
