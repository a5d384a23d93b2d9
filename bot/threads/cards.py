"""A run's one status message, drawn from the tables and edited in place."""

import logging
from collections.abc import Sequence
from functools import partial

from sqlmodel import Session, col, select

from bot.errors import LoopbotError
from bot.model.spending import spent_by_run
from bot.money import dollars, micro
from bot.parts import Parts
from bot.runs.family import family_of
from bot.runs.journal import AT_ITS_PARTS
from bot.runs.queue import CARDS
from bot.runs.spec import RunSpec
from bot.runs.trail import trail_of
from bot.slack import content
from bot.slack.content import Content, code, escape
from bot.slack.outbox import show
from bot.store.tables import Run
from bot.text import counted, headline
from bot.threads.buttons import stop_button
from bot.threads.places import adopt_threads, card_key, is_shared, place_of
from bot.threads.roster import roster

log = logging.getLogger(__name__)

REFRESH_SECONDS = 3
SECONDS_PER_EDIT = 1.2  # Slack allows about 50 edits a minute
DOING = {"fix": "Fixing", "goal": "Working on", "turn": "Working on"}
ICONS = {"done": ":white_check_mark:", "answered": ":speech_balloon:", "stopped": ":black_square_for_stop:"}


async def keep_cards_fresh(parts: Parts) -> None:
    with parts.db.listen(CARDS) as bell:
        while True:
            edits = 0
            try:
                for run_id, channel in await parts.db.transact(_stale):
                    guests = await is_shared(parts, channel) or await parts.directory.has_guests(channel)
                    edits += await parts.db.transact(partial(show_card, parts=parts, run_id=run_id, guests=guests))
            except LoopbotError as error:
                log.warning("status cards wait: %s", error)
            await bell.wait(max(REFRESH_SECONDS, edits * SECONDS_PER_EDIT))


def show_card(session: Session, parts: Parts, run_id: int, guests: bool) -> bool:
    """False if the run has no card."""
    run = session.get_one(Run, run_id)
    run.card_stale = False
    if run.parent_id:  # one status message for the family
        return show_card(session, parts, run.parent_id, guests)
    if not run.spec["quiet"]:
        run.awaits_thread = not run.thread_ts
        show(session, card_key(run), place_of(run), run_card(session, parts, run, guests))
    return not run.spec["quiet"]


def run_card(session: Session, parts: Parts, run: Run, guests: bool) -> Content:
    """Guests see status, and nothing that may hold code."""
    spec, spent = RunSpec.model_validate(run.spec), spent_by_run(session, run.id, in_flight=False)
    trail = trail_of(session, run.id)
    spec.caps = spec.caps.under(trail.skills)
    money = f"{dollars(spent.amount)} of {dollars(micro(spec.caps.usd))}"
    stage = counted(len(run.orders), "part") if run.orders else f"round {max(run.rounds, 1)} of {spec.caps.rounds}"
    facts = [f"R{run.id}", stage, money]
    if trail.skills and not guests:
        facts.append("using " + ", ".join(code(terms.name) for terms in trail.skills[:5]))
    if spec.origin and spec.origin.channel != run.channel:
        facts.append(content.link(parts.slack.permalink(**spec.origin.model_dump()), "the message"))
    if run.ending:
        status = f"{ICONS.get(run.ending, ':warning:')} {run.ending.capitalize()}"
    elif run.state == "waiting" and run.activity != AT_ITS_PARTS:
        status = f":double_vertical_bar: Waiting. {'' if guests else escape(run.activity)}"
    else:
        status = f":hourglass_flowing_sand: {escape(run.activity)}"
    if spec.kind == "turn" and run.ending and not run.orders:
        return Content(text=status, blocks=content.context(" · ".join([status, *facts])))

    subject = escape(headline(spec.task, 300) if spec.kind == "goal" else spec.title.removeprefix("Fix: "))
    if guests and spec.is_part:  # a model may have written its task
        subject = "a part of a larger task"
    lines = [] if spec.kind == "turn" and not run.orders else [f"*{DOING[spec.kind]}:* {subject}"]
    if spec.kind == "goal":
        lines += [*terms_of(spec, trail.frozen, guests), *map(escape, spec.remarks)]
    for mark in trail.marks[-10:]:
        lines.append(f"• {mark.label}: {mark.result}" + ("" if guests else f". {escape(headline(mark.reason, 160))}"))
    if run.orders:
        lines += roster(session, family_of(session, run.id), guests=guests)
    blocks = content.section("\n".join([*lines, status])) + content.context(" · ".join(facts))
    if not run.ending:
        blocks += content.buttons(stop_button(f"R{run.id}"))
    return Content(text=f"{DOING[spec.kind]}: {subject}", blocks=blocks)


def terms_of(spec: RunSpec, frozen: Sequence[str] = (), guests: bool = False) -> list[str]:
    caps = spec.caps
    if not spec.goal:
        lines = ["There is no check, so only the evaluator will judge."]
    else:
        check = "Its check" if guests else code(spec.goal.command)
        lines = [f"{check} must {spec.goal.target}, and then the evaluator must agree."]
    if frozen and not guests:
        more = f" and {len(frozen) - 8:,} more" if len(frozen) > 8 else ""
        lines.append(f"Frozen: {', '.join(map(code, frozen[:8]))}{more}.")
    limits = f"{counted(caps.rounds, 'round')}, {caps.model_calls} model calls, {caps.minutes:g} minutes"
    return [*lines, f"Stops at {limits} or {dollars(micro(caps.usd))}, or when it makes no progress."]


def _stale(session: Session) -> list[tuple[int, str]]:
    adopt_threads(session)
    rows = session.exec(select(Run.id, Run.channel).where(col(Run.card_stale).is_(True), col(Run.channel).is_not(None)))
    return [(run_id, channel) for run_id, channel in rows if channel]
