"""Starting fixes for waiting reports, and calling them off."""

import time
import uuid
from collections.abc import Sequence
from typing import get_args

from sqlalchemy import ColumnElement, case
from sqlmodel import Session, col, func, or_, select, update

from bot.config import Config
from bot.errors import UsageError
from bot.feedback.cards import corrections, report_card_key, report_place, say
from bot.feedback.watches import fixed_repo
from bot.gates.caps import RunCaps
from bot.parts import Parts
from bot.room import open_pulls, room_for_work
from bot.runs.goals import title_from
from bot.runs.queue import LIVE, start_run, stop_run
from bot.runs.spec import Origin, RunSpec
from bot.slack import content
from bot.store.inbox import notify, receive
from bot.store.pruning import key_horizon
from bot.store.tables import Loop, Pull, Report, Run
from bot.text import counted
from bot.threads.branches import branch_for, on_branch
from bot.triage.reports import files_of, to_admission, wording
from bot.triage.states import Severity, State, urgency

TOLD_AT_ONCE = 100
WAITING = select(Report).where(Report.state == State.WAITING)
MOST_SEVERE = case({name: urgency(name) for name in get_args(Severity)}, value=col(Report.severity))


def start_fixes(session: Session, parts: Parts) -> None:
    """Start a fix for each waiting report that there is room for, the most severe first. It loads only those."""
    _announce_fixes(session)
    if not session.exec(WAITING.limit(1)).first():
        return
    watches = session.exec(select(Loop).where(Loop.kind == "watch", Loop.state == "active")).all()
    for watch in watches:
        _warn_of_unknown_repo(session, parts.config, watch)
    for repo in parts.config.repos:
        waiting = WAITING.where(_concerns(parts.config, repo, watches))
        if room := room_for_work(session, parts.config, repo):
            for report in session.exec(waiting.order_by(MOST_SEVERE, col(Report.id)).limit(room)).all():
                _start_fix(session, parts, report, repo)
        elif (pulls := open_pulls(session, repo)) >= parts.config.caps.open_pull_requests:
            text = f":hourglass: Queued behind {counted(pulls, 'pull request')} of mine that nobody has reviewed yet."
            for report in session.exec(waiting.where(col(Report.told_to_wait).is_(False)).limit(TOLD_AT_ONCE)).all():
                report.told_to_wait = True
                say(session, report, content.card(text, *corrections(report.id)))


def take_over(session: Session, watch: Loop) -> None:
    """A new or changed watch has the reports that the channel's earlier watches left, and decides anew on the queue."""
    here = col(Report.channel) == watch.channel
    session.exec(update(Report).where(here, col(Report.loop_id) != watch.id).values(loop_id=watch.id))
    fixes = col(Run.report_id).in_(select(Report.id).where(here))  # so that it looks after their pull requests
    session.exec(update(Run).where(fixes, col(Run.loop_id) != watch.id).values(loop_id=watch.id))
    queued = session.exec(WAITING.where(here, col(Report.approved_by).is_(None))).all()
    to_admission(session, queued)


def note_finished_fix(session: Session, pull: Pull) -> None:
    """A request in the thread may bring to a pull request what a report's own run left unfinished."""
    begun = col(Report.id).in_(select(Run.report_id).where(on_branch(pull.repo, pull.branch)))
    session.exec(update(Report).where(begun, col(Report.state) == State.UNFIXED).values(state=State.PROPOSED))


def live_runs(session: Session, report: Report) -> Sequence[int]:
    return session.exec(select(Run.id).where(Run.report_id == report.id, LIVE)).all()


def withdraw(session: Session, report: Report, state: str, by: str) -> None:
    """Stop its fix, if any. The run's ending will mark the report unfixed, so an inbox item sets the state again."""
    for run_id in live_runs(session, report):
        stop_run(session, run_id, by)
    if session.exec(select(Run.id).where(Run.report_id == report.id)).first():
        receive(session, "withdrawn", uuid.uuid4().hex, {"report": report.id, "state": state})
    report.state = state


def _concerns(config: Config, repo: str, watches: Sequence[Loop]) -> ColumnElement[bool]:
    always = [watch.id for watch in watches if fixed_repo(config, watch) == repo]
    by_triage = [watch.id for watch in watches if not watch.spec["repo"]]
    watch_id = col(Report.loop_id) + 0  # so that the index on the state is used, and not a watch's whole past
    return or_(watch_id.in_(always), watch_id.in_(by_triage) & (col(Report.repo) == repo))


def _warn_of_unknown_repo(session: Session, config: Config, watch: Loop) -> None:
    if fixed_repo(config, watch):
        return
    stranded = WAITING.where(col(Report.loop_id) + 0 == watch.id)
    if not watch.spec["repo"]:
        stranded = stranded.where(func.coalesce(Report.repo, "").not_in(config.repos))
    if not session.exec(stranded.limit(1)).first():
        return
    why = "I do not know which repository they concern. " + (
        "Name one with `/loopbot watch #channel --repo NAME`."
        if config.repos
        else "The operator adds one to loopbot.toml."
    )
    try:
        if named := watch.spec["repo"]:
            config.repo(named)
    except UsageError as error:
        why = str(error)
    notify(session, f"no-repo/{watch.id}/{why}", f"Bug reports of L{watch.id} wait. {why}", person=watch.owner)


def _announce_fixes(session: Session) -> None:
    """A receipt is in English, so a reporter who wrote in another language is told as well."""
    proposed = select(Report.id, Report.reopened).where(Report.state == State.PROPOSED, Report.language != "en")
    lately = select(Run.id).where(Run.report_id == Report.id, col(Run.ended) > key_horizon(time.time())).exists()
    for report_id, reopened in session.exec(proposed.where(lately)).all():
        receive(session, "proposed", f"{report_id}/{reopened}", {"report": report_id})


def _start_fix(session: Session, parts: Parts, report: Report, repo: str) -> None:
    report.state, report.repo = State.FIXING, repo
    title = title_from(f"Fix: {report.title or 'a reported bug'}")
    task = [parts.prompts.note("one_of_several", title=report.title)] * report.split + [wording(report)]
    spec = RunSpec(
        kind="fix",
        task="\n\n".join(task + [parts.prompts.note("reported_again")] * bool(report.reopened)),
        title=title,
        repo=repo,
        caps=RunCaps.of(parts.config.caps),
        background=files_of(session, report),
        origin=Origin(channel=report.channel, ts=report.ts, thread_ts=report.ts),
        branch=branch_for(title, f"{report.channel}/{report.ts}/{report.part}/{report.reopened}"),
        card=report_card_key(report),
    )
    place = report_place(report)
    owners = {"loop_id": report.loop_id, "report_id": report.id, "person": report.approved_by or report.reporter}
    start_run(
        session, spec, channel=place.channel, thread_ts=place.thread_ts, priority=2 + urgency(report.severity), **owners
    )
