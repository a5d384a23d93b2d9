"""App Home: what waits, what runs and what it costs, as far as the viewer may see and act."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlmodel import Session, case, col, or_, select

from bot.access import REFUSALS
from bot.feedback.cards import fix_button
from bot.loops.kinds import KINDS
from bot.model.spending import spent_on
from bot.money import dollars, micro
from bot.parts import Parts
from bot.routines.lifecycle import LIVING
from bot.runs.queue import LIVE
from bot.schedule import Schedule, describe
from bot.slack import content
from bot.slack.client import SlackRefused
from bot.slack.content import Block, escape
from bot.slack.directory import is_person
from bot.store.brake import why_halted
from bot.store.inbox_worker import Effect
from bot.store.tables import Inbox, Loop, Report, Run
from bot.text import headline
from bot.threads.buttons import button, stop_button
from bot.triage.states import NEEDS_A_PERSON, State
from bot.values import DAY, day_of

log = logging.getLogger(__name__)

Row = TypeVar("Row", Loop, Run, Report)

# At three, one and two blocks each, these keep the view within Slack's 100.
REPORTS, RUNS, LOOPS = 8, 14, 22
CANDIDATES = 200
CHANNELS = 25  # that one list may ask Slack about, which allows some 50 such questions a minute
QUOTED = 600
RECENT_SECONDS = 14 * DAY
BAR = 20


@dataclass(frozen=True)
class Glance:
    spent: int
    halted: str | None
    reports: Sequence[Report]
    runs: Sequence[Run]
    loops: Sequence[Loop]


async def publish_home(parts: Parts, item: Inbox) -> Effect:
    user = item.payload["user"]
    try:
        await parts.slack.call("views.publish", user_id=user, view={"type": "home", "blocks": await home(parts, user)})
    except SlackRefused as refusal:
        log.warning("%s Check that the Home Tab is on, on the app's App Home page.", refusal)
    return lambda _: "forget"


async def home(parts: Parts, user: str) -> list[Block]:
    if not await parts.gatekeeper.allowed(user, "command"):
        return content.section(REFUSALS["command"])
    glance = await parts.db.read(partial(_glance, user=user))
    reports, more_reports = await _visible(parts, user, glance.reports, REPORTS)
    runs, more_runs = await _visible(parts, user, glance.runs, RUNS)
    loops, more_loops = await _visible(parts, user, glance.loops, LOOPS)
    waiting = [block for report in reports for block in _report(parts, report)]
    routines = [block for loop in loops for block in await _loop(parts, user, loop)]
    listed = "`/loopbot list` shows them."
    return [
        *_today(glance, micro(parts.config.caps.day_usd)),
        *_part("Waiting for a person", waiting, "No report waits for anybody.", more_reports and "See their threads."),
        *_part("Running now", [_run(parts, run) for run in runs], "Nothing is running.", more_runs and listed),
        *_part("Loops", routines, "No loops yet. `/loopbot watch #channel` starts one.", more_loops and listed),
    ]


def _glance(session: Session, user: str) -> Glance:
    """The viewer's own come first, and then the newest."""
    now, pressing = time.time(), col(Report.state).in_((State.ESCALATED, State.ASKING))
    reports = select(Report).where(
        col(Report.state).in_(NEEDS_A_PERSON), or_(pressing, col(Report.created) > now - RECENT_SECONDS)
    )
    loops = select(Loop).where(LIVING)
    own_run, own_loop = col(Run.person) == user, col(Loop.owner) == user
    return Glance(
        spent_on(session, [day_of(now)])[0].amount,
        why_halted(session),
        session.exec(reports.order_by(pressing.desc(), col(Report.id).desc()).limit(CANDIDATES)).all(),
        session.exec(
            select(Run).where(LIVE).order_by(case((own_run, 0), else_=1), col(Run.id).desc()).limit(CANDIDATES)
        ).all(),
        session.exec(loops.order_by(own_loop.desc(), col(Loop.id).desc()).limit(CANDIDATES)).all(),
    )


async def _visible(parts: Parts, user: str, rows: Sequence[Row], most: int) -> tuple[list[Row], bool]:
    """The first that the viewer may see, and whether there may be more."""
    gatekeeper = parts.gatekeeper
    channels = list(dict.fromkeys(row.channel for row in rows))
    # What has no channel began in a terminal.
    asked = (
        gatekeeper.can_read(user, id) if id else gatekeeper.allowed(user, "administer") for id in channels[:CHANNELS]
    )
    readable = {id for id, may in zip(channels, await asyncio.gather(*asked), strict=False) if may}
    seen = [row for row in rows if row.channel in readable]
    return seen[:most], len(seen) > most or len(channels) > CHANNELS or len(rows) == CANDIDATES


def _today(glance: Glance, cap: int) -> list[Block]:
    filled = min(BAR, round(glance.spent * BAR / max(cap, 1)))
    lines = [f"*Today:* {dollars(glance.spent)} of {dollars(cap)}", content.code("█" * filled + "░" * (BAR - filled))]
    lines += [f":octagonal_sign: {escape(glance.halted)}"] if glance.halted else []
    return content.section("\n".join(lines)) + content.context("For the whole workspace. It renews at midnight UTC.")


def _part(title: str, blocks: list[Block], empty: str, more: str | bool) -> list[Block]:
    heading: list[Block] = [{"type": "divider"}, {"type": "header", "text": {"type": "plain_text", "text": title}}]
    return heading + blocks + content.context(f"There may be more. {more}" if more else "" if blocks else empty)


def _report(parts: Parts, report: Report) -> list[Block]:
    link = content.link(parts.slack.permalink(report.channel, report.ts), headline(report.title or "A message", 120))
    blocks = content.section(f"*{link}* in {_where(report.channel)}\n{NEEDS_A_PERSON[report.state]}")
    # An approval covers the text that was shown, so a long report, or one that was added to, is approved in its thread.
    if report.state == State.ASKING and len(report.text) <= QUOTED and not report.notes:
        fix = fix_button(report, "Fix it")
        blocks += content.preformatted(report.text) + content.buttons(fix, button("Leave it", f"leave {report.id}"))
    return blocks


def _run(parts: Parts, run: Run) -> Block:
    title = headline(run.spec["title"], 120)
    link = (
        content.link(parts.slack.permalink(run.channel, run.thread_ts), title) if run.channel and run.thread_ts else ""
    )
    doing = "Stopping" if run.stopped_by else escape(headline(run.activity, 200))
    facts = f"{_where(run.channel)} · round {max(run.rounds, 1)} of {run.spec['caps']['rounds']} · {doing}"
    block = content.section(f"*R{run.id}* {link or escape(title)}\n{facts}")[0]
    stop = content.buttons(stop_button(f"R{run.id}"))[0]["elements"][0]
    return block if run.stopped_by else block | {"accessory": stop}


async def _loop(parts: Parts, user: str, loop: Loop) -> list[Block]:
    what = content.shorten(KINDS[loop.kind].describe(loop), 400)
    what += "" if loop.kind == "watch" else f" in {_where(loop.channel)}"
    facts = [escape(describe(Schedule.model_validate(loop.schedule))), f"owner {content.person(loop.owner)}"]
    choices = [button("Pause", f"pause L{loop.id}"), button("Run now", f"run L{loop.id}")]
    if loop.state == "paused":
        facts.append(f":double_vertical_bar: {escape(headline(loop.note or 'paused', 200))}")
        choices = [button("Resume", f"resume L{loop.id}", "primary")]
    if not await parts.gatekeeper.allowed(user, "change", owner=loop.owner):
        choices = []
    stop = stop_button(f"L{loop.id}")
    return content.section(f"*L{loop.id}* {what}\n{' · '.join(facts)}")[:1] + content.buttons(*choices, stop)


def _where(address: str | None) -> str:
    if not address:
        return "a terminal"
    return "direct messages" if is_person(address) or address.startswith("D") else content.channel(address)
