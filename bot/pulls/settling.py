"""What follows when one of the bot's pull requests is merged or closed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import Session, col, or_, select

from bot.feedback.cards import report_place, to_reporter
from bot.feedback.fixes import start_fixes
from bot.feedback.phrases import phrases_for
from bot.github.pulls import PullRequest
from bot.parts import Parts
from bot.pulls.news import link_to
from bot.runs.queue import stop_run
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.outbox import Place, post
from bot.store.tables import Loop, Pull, Report
from bot.threads.branches import runs_on
from bot.threads.places import aside
from bot.triage.states import State

ENDS = {"merged": "was merged.", "closed": "was closed without being merged. I will not open it again."}


@dataclass(frozen=True)
class Word:
    """For one reporter. It names no other report or channel, so any reader may see it."""

    text: str
    work_channel: str | None  # where a member must approve it first


async def settle(parts: Parts, pull: Pull, found: PullRequest, place: Place) -> None:
    """`place` is the thread where the work began."""
    merged = found.state == "merged"
    group = await parts.db.transact(partial(_reporters, pull=pull)) if merged else []
    words = {report.id: await _word_for(parts, report, watch, found) for report, watch in group}

    def conclude(session: Session) -> None:
        current = session.get_one(Pull, pull.id)
        reports = [report for report, _ in _reporters(session, pull)] if merged else []
        # If a reporter has joined just now, the next look tells them all.
        if (current.settled and current.state == found.state) or any(report.id not in words for report in reports):
            return
        current.state, current.settled = found.state, time.time()
        _close_the_work(session, current)
        for report in reports:
            report.work_channel = words[report.id].work_channel
            said = to_reporter(parts, report, words[report.id].text)
            post(session, f"merged:{pull.id}:{report.channel}/{report.ts}", report_place(report), said)
        if place not in map(report_place, reports):
            text = f"{link_to(found, 'Pull request')} {ENDS[found.state]}"
            post(session, f"{found.state}:{pull.id}", place, Content(text=text))
        start_fixes(session, parts)

    await parts.db.transact(conclude)


def _close_the_work(session: Session, pull: Pull) -> None:
    for run in runs_on(session, pull.repo, pull.branch):
        stop_run(session, run.id, f"its pull request being {pull.state}")
        report = session.get_one(Report, run.report_id) if run.report_id else None
        if report and report.state in (State.PROPOSED, State.CLOSED):
            report.state = State.MERGED if pull.state == "merged" else State.CLOSED


def _reporters(session: Session, pull: Pull) -> Sequence[tuple[Report, Loop]]:
    """The report and its duplicates, each with its watch. One that was deleted has no text, and no thread."""
    firsts = [run.report_id for run in runs_on(session, pull.repo, pull.branch) if run.report_id]
    group = or_(col(Report.id).in_(firsts), col(Report.duplicate_of).in_(firsts))
    query = select(Report, Loop).where(group, Report.loop_id == Loop.id, Report.text != "")
    return session.exec(query.order_by(col(Report.id))).all()


async def _word_for(parts: Parts, report: Report, watch: Loop, found: PullRequest) -> Word:
    phrases = await phrases_for(parts, report)
    subject = f"{escape(report.title)}: " if report.split else ""
    text = f"{subject}{escape(phrases.merged)} {escape(phrases.if_still_broken)}"
    if (await parts.directory.channel(report.channel)).shared:
        return Word(text, await aside(parts, report.channel, watch.spec["report_to"], watch.owner))
    link = (
        "" if await parts.directory.has_guests(report.channel) else f" ({content.link(found.url, f'#{found.number}')})"
    )
    return Word(text + link, None)
