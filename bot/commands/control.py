"""stop, pause, resume, run, and what can be done with a run that has ended."""

import asyncio
import re
import time
from functools import partial

from sqlmodel import Session, col, select

from bot.commands import brake
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import ID, named, visible_loop, visible_run
from bot.errors import UsageError
from bot.feedback.fixes import start_fixes
from bot.parts import Parts
from bot.pulls.publishing import SETTLED
from bot.routines import expiry
from bot.routines.due import AT_WORK
from bot.routines.lifecycle import TIMED, fire, pause_loop, resume_loop, stop_loop
from bot.runs.queue import start_run, stop_run
from bot.runs.spec import RunSpec, Sequel
from bot.slack.content import Content
from bot.slack.outbox import Place, post
from bot.store.brake import why_halted
from bot.store.database import Work
from bot.store.tables import Loop, Report, Run
from bot.threads.branches import on_branch, pull_of
from bot.threads.replies import answer, public_words, tell
from bot.threads.results import load_result
from bot.triage.states import State

EVERYTHING = re.compile(r"(?i:all|everything)[.!]*")


async def stop(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    if EVERYTHING.fullmatch(command.text):
        return await brake.pull(parts, asked)
    subject = await named(parts, asked, command.text)
    name = (await parts.directory.person(asked.user)).name

    def halt(session: Session) -> None:
        if isinstance(subject, Run):
            text = (
                f"Stopping R{subject.id}." if stop_run(session, subject.id, name) else f"R{subject.id} is over already."
            )
        else:
            stop_loop(session, living(session, subject), name)
            text = f"Stopped L{subject.id}, and any run of it."
        asked.reply(session, text)

    return halt


async def pause(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    loop = await own_loop(parts, asked, command)
    name = (await parts.directory.person(asked.user)).name

    def hold(session: Session) -> None:
        pause_loop(session, living(session, loop), f"paused by {name}")
        asked.reply(session, f"Paused L{loop.id}. `/loopbot resume L{loop.id}` makes it catch up.")

    return hold


async def resume(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    if EVERYTHING.fullmatch(command.text):
        return await brake.release(parts, asked)
    loop = await own_loop(parts, asked, command)

    def go_on(session: Session) -> None:
        current = living(session, loop)
        if expiry.has_expired(current, time.time()):
            expiry.renew(current, time.time())
        resume_loop(session, current, asked.key)
        start_fixes(session, parts)
        asked.reply(session, f"Resumed L{loop.id}.")

    return go_on


async def renew(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    loop = await own_loop(parts, asked, command)

    def extend(session: Session) -> None:
        current = living(session, loop)
        if not current.spec.get("expires"):
            raise UsageError(f"L{loop.id} does not expire.")
        expiry.renew(current, time.time())
        if current.note == expiry.EXPIRED:
            resume_loop(session, current, asked.key)
        asked.reply(session, f"L{loop.id} goes on for 7 days from now.")

    return extend


async def run_now(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    loop = await own_loop(parts, asked, command)

    def once(session: Session) -> None:
        if living(session, loop).state != "active":
            raise UsageError(f"L{loop.id} is paused. `/loopbot resume L{loop.id}` starts it again.")
        if why_halted(session):
            raise UsageError(f"L{loop.id} cannot run now.")
        _require_rest(session, loop.id)
        fire(session, loop.id, asked.key, manual=True)
        asked.reply(session, f"Running L{loop.id} now.")

    return once


async def again(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """One more try, from the best patch, under the same caps."""
    run = await visible_run(parts, asked, command.text)
    if run.ending in (None, "done", "answered") or run.outcome["accepted"] or not run.channel:
        raise UsageError(f"R{run.id} did not stop short in Slack, so there is nothing to try again.")
    if run.orders:
        raise UsageError(f"R{run.id} handed its work to other runs. Name the one to try again.")
    afresh = {"sequel": Sequel(retry=True), "card": None, "quiet": run.spec["quiet"] and not run.parent_id}
    spec = RunSpec.model_validate(run.spec).model_copy(update=afresh)
    await require_budget(parts, asked, spec.caps.usd)

    def retry(session: Session) -> None:
        report = session.get_one(Report, run.report_id) if run.report_id else None
        if report and not report.text:
            raise UsageError(f"The report behind R{run.id} was deleted.")
        _require_last_word(session, run)
        _require_rest(session, run.loop_id)
        if report:
            report.state = State.FIXING
        same = run.model_dump(include={"loop_id", "report_id", "channel", "thread_ts", "priority"})
        start_run(session, spec, follows=run.id, person=asked.user, **same)

    return retry


async def share(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """A member approves a reply where outsiders can read it."""
    run = await visible_run(parts, asked, command.text)
    result, _ = await parts.db.transact(partial(load_result, run_id=run.id))
    if not (run.ending and (origin := result.spec.origin)):
        raise UsageError(f"R{run.id} has no reply to share.")
    words = await asyncio.to_thread(answer, result)

    def publish(session: Session) -> None:
        key, place = f"shared:{run.id}", Place(origin.channel, origin.thread_ts)
        if result.only_an_answer:
            tell(session, key, place, result, words)
        else:
            post(session, key, place, Content(text=public_words(run)))
        asked.reply(session, "Posted.")

    return publish


async def require_budget(parts: Parts, asked: Asked, usd: float) -> None:
    most = max(parts.config.caps.admin_above_usd, parts.config.caps.run_usd)
    if usd > most and not await parts.gatekeeper.allowed(asked.user, "administer"):
        raise UsageError(f"A run of more than ${most:.2f} takes an admin.")


async def own_loop(parts: Parts, asked: Asked, command: Command) -> Loop:
    loop = await visible_loop(parts, asked, command.text)
    await parts.gatekeeper.require(asked.user, "change", owner=loop.owner)
    return loop


def _require_last_word(session: Session, run: Run) -> None:
    """Another try starts from this run's patch, so it would double later work, or push over it."""
    if sequel := session.exec(select(Run.id).where(Run.follows == run.id)).first():
        raise UsageError(f"R{run.id} already went on as R{sequel}.")
    branch = run.spec["branch"]
    if later := session.exec(select(Run.id).where(on_branch(run.repo, branch), Run.id > run.id)).first():
        raise UsageError(f"R{later} has worked on its branch since R{run.id}. Mention me in the thread to go on.")
    if (pull := pull_of(session, run.repo, branch)) and pull.state in SETTLED:
        raise UsageError(f"The pull request of R{run.id} is {pull.state}, so nothing more can be added to it.")


def _require_rest(session: Session, loop_id: int | None) -> None:
    if session.exec(select(Loop.id).where(Loop.id == loop_id, col(Loop.kind).in_(TIMED), AT_WORK)).first():
        raise UsageError(f"L{loop_id} is still at work on its last tick. Ask again when that has ended.")


def living(session: Session, known: Loop) -> Loop:
    loop = session.get_one(Loop, known.id)
    if loop.state == "stopped":
        raise UsageError(f"L{loop.id} is over ({loop.note}). Start a new one instead.")
    return loop


VERBS = (
    Verb(
        "stop",
        stop,
        "/loopbot stop R12",
        "end a run or a loop; `stop all` is the emergency brake",
        needs="stop",
        shape=f"(?:{ID})?[.!]*|{EVERYTHING.pattern}",
    ),
    Verb("pause", pause, "/loopbot pause L1", "hold a loop", shape=ID),
    Verb(
        "resume",
        resume,
        "/loopbot resume L1",
        "let it go on, and catch up; an admin's `resume all` releases the brake",
        shape=f"{ID}|{EVERYTHING.pattern}",
    ),
    Verb("renew", renew, shape=ID),
    Verb("run", run_now, "/loopbot run L1", "fire a loop now", shape=ID),
    Verb("again", again, shape=ID),
    Verb("share", share, shape=ID),
)
