"""What follows when one of the bot's pull requests is merged or closed."""

import time
from collections.abc import Sequence
from functools import partial

from sqlmodel import Session, col, or_, select

from bot.feedback.phrases import phrases_for
from bot.feedback.states import State
from bot.github.pulls import PullRequest
from bot.loops.cards import has_guests
from bot.loops.parts import Parts
from bot.loops.proactive import dispatch
from bot.loops.pulls.history import runs_on
from bot.loops.pulls.news import link_to
from bot.loops.threads import aside
from bot.runs.queue import stop_run
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.outbox import Place, post
from bot.store.tables import Loop, Pull, Report, Run


async def settle(parts: Parts, pull: Pull, found: PullRequest, place: Place) -> None:
    """`place` is the thread where the work began."""
    merged = found.state == "merged"
    group = await parts.db.transact(partial(_reports, pull=pull))
    words = {report.id: await _word_for(parts, report, watch, found) for report, watch in group} if merged else {}

    def conclude(session: Session) -> None:
        current = session.get_one(Pull, pull.id, with_for_update=True)
        if current.settled and current.state == found.state:
            return
        if merged and {report.id for report, _ in _reports(session, pull)} - words.keys():
            return  # a reporter joined just now, and the next look tells them all
        current.state, current.settled = found.state, time.time()
        runs = runs_on(session, pull.repo, pull.branch)
        for run in runs:
            stop_run(session, run.id, f"its pull request being {found.state}")
        for report in session.exec(select(Report).where(col(Report.id).in_(_fixed_by(runs))).with_for_update()):
            if report.state in (State.PROPOSED, State.CLOSED):
                report.state = State.MERGED if merged else State.CLOSED
        for report_id, (where, word) in words.items():
            post(session, f"merged:{pull.id}:{report_id}", where, word)
        if place not in [where for where, _ in words.values()]:
            how = "merged." if merged else "closed without being merged. I will not open it again."
            post(
                session, f"{found.state}:{pull.id}", place, Content(text=f"{link_to(found, 'Pull request')} was {how}")
            )
        dispatch(session, parts)

    await parts.db.transact(conclude)


def _fixed_by(runs: Sequence[Run]) -> list[int]:
    return [run.report_id for run in runs if run.report_id]


def _reports(session: Session, pull: Pull) -> Sequence[tuple[Report, Loop]]:
    """The report and its duplicates, each with its watch. A deleted one has no thread."""
    firsts = _fixed_by(runs_on(session, pull.repo, pull.branch))
    group = or_(col(Report.id).in_(firsts), col(Report.duplicate_of).in_(firsts))
    return session.exec(
        select(Report, Loop).where(group, Report.loop_id == Loop.id, Report.state != State.DISMISSED)
    ).all()


async def _word_for(parts: Parts, report: Report, watch: Loop, found: PullRequest) -> tuple[Place, Content]:
    """It names no other report or channel, so any reader may see it."""
    phrases = await phrases_for(parts.db, parts.model, parts.prompts, report)
    words = f"{phrases.merged} {phrases.if_still_broken}"
    if (await parts.directory.channel(report.channel)).shared:
        where = report.work_channel or await aside(parts, report.channel, watch.spec["report_to"], watch.owner)
        link = content.link(parts.slack.permalink(report.channel, report.ts), "this report")
        text = f"The fix for {link} is merged. I said nothing in its thread, which outsiders can read."
        return Place(where), Content(text=text, blocks=content.section(text) + content.preformatted(words))
    source = "" if await has_guests(parts, report.channel) else f" ({content.link(found.url, f'#{found.number}')})"
    return Place(report.channel, report.ts), Content(text=f":tada: {escape(words)}{source}")
