"""The proactive loop: from a message in a watched channel to a run that fixes it."""

import hashlib
import time
from functools import partial

from sqlmodel import Session, col, func, select

from bot.config import Config
from bot.errors import Unavailable, UsageError
from bot.feedback.desk import DESK
from bot.feedback.states import NOT_STARTED, State, urgency
from bot.gates.caps import RunCaps
from bot.loops.buttons import button
from bot.loops.parts import Handlers, Parts
from bot.loops.threads import aside, branch_for
from bot.loops.watch import DAY, WatchSpec
from bot.runs.goals import title_from
from bot.runs.queue import start_run
from bot.runs.spec import Origin, RunSpec
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.messages import Deletion, Edit, Message
from bot.slack.outbox import Place, react, show
from bot.store.database import Work, ring
from bot.store.inbox import notify
from bot.store.tables import Inbox, Loop, Pull, Report, Run
from bot.text import counted

REACTIONS = {"bug": "eyes", "feature": "bulb"}


def report_at(session: Session, channel: str, ts: str) -> Report | None:
    return session.exec(select(Report).where(Report.channel == channel, Report.ts == ts).with_for_update()).first()


def revise_report(session: Session, change: Edit | Deletion) -> None:
    """An approval covers the text as it stood, so an edit after one changes nothing."""
    subject = change.message if isinstance(change, Edit) else change
    report = report_at(session, subject.channel, subject.ts)
    if not report or report.state not in (*NOT_STARTED, State.NOTED):
        return
    if isinstance(change, Deletion):
        report.state, report.text = State.DISMISSED, ""
    elif not report.approved_by:
        report.state, report.text, report.attempts = State.NEW, change.message.text, 0
        ring(session, DESK)


async def after_reply(parts: Parts, message: Message, report: Report) -> Work[None] | None:
    """A person wrote in a report's thread, and not to a run."""
    if report.state not in NOT_STARTED or not await parts.gatekeeper.allowed(message.user, "command"):
        return None

    def note(session: Session) -> None:
        current = session.get_one(Report, report.id, with_for_update=True)
        if current.state not in NOT_STARTED:
            raise Unavailable("Its fix began meanwhile.", retry_after=0)
        current.notes = [*current.notes, message.text]

    return note


async def after_triage(parts: Parts, item: Inbox) -> Work[None]:
    report, watch = await parts.db.transact(partial(_report_and_watch, report_id=item.payload["report"]))
    spec = WatchSpec.model_validate(watch.spec)
    shared = (await parts.directory.channel(report.channel)).shared
    trusted = report.kind == "bug" and await parts.gatekeeper.allowed(report.reporter, "command")
    work_channel = await aside(parts, report.channel, spec.report_to, watch.owner) if shared else None

    def admit(session: Session) -> None:
        current = session.get_one(Report, report.id, with_for_update=True)
        if current.state == State.UNREAD:
            link = parts.slack.permalink(report.channel, report.ts)
            notify(
                session,
                f"unread/{report.id}",
                f"The model would not triage {link}. Please read it.",
                person=watch.owner,
            )
        if current.kind in REACTIONS and not shared:
            react(session, f"react:{report.id}:{current.kind}", report.channel, report.ts, REACTIONS[current.kind])
        if current.state != State.TRIAGED:
            return
        current.work_channel = work_channel
        if spec.fix == "off":
            current.state = State.NOTED
        elif why := _needs_approval(session, parts.config, current, spec, trusted):
            current.state = State.ASKING
            show(session, report_card_key(current), report_place(current), _question(parts, current, why))
        else:
            current.state = State.WAITING
            dispatch(session, parts)

    return admit


def dispatch(session: Session, parts: Parts) -> None:
    """Start a fix for each waiting report that there is room for, the most severe first."""
    waiting = select(Report, Loop).where(
        Report.state == State.WAITING, Report.loop_id == Loop.id, Loop.state == "active"
    )
    room: dict[str, int] = {}
    rows = session.exec(waiting.with_for_update(of=Report)).all()
    for report, watch in sorted(rows, key=lambda row: (urgency(row[0].severity), row[0].id)):
        try:
            repo = _repo_for(parts.config, report, watch)
        except UsageError as error:
            notify(
                session, f"no-repo/{watch.id}/{error}", f"Bug reports of L{watch.id} wait. {error}", person=watch.owner
            )
            continue
        limit = parts.config.caps.open_pull_requests
        if repo not in room:
            room[repo] = limit - _fixing(session, repo) - _open_pulls(session, repo)
        if room[repo] > 0:
            room[repo] -= 1
            _start_fix(session, parts.config, report, watch, repo)
        elif not report.told_to_wait and (pulls := _open_pulls(session, repo)) >= limit:
            report.told_to_wait = True
            text = f":hourglass: Queued behind {counted(pulls, 'pull request')} of mine that nobody has reviewed yet."
            show(session, report_card_key(report), report_place(report), Content(text=text))


def fingerprint(report: Report) -> str:
    return hashlib.sha256(report.text.encode()).hexdigest()[:12]


def report_card_key(report: Report) -> str:
    return f"report:{report.id}"


def report_place(report: Report) -> Place:
    return Place(report.work_channel) if report.work_channel else Place(report.channel, report.ts)


def _report_and_watch(session: Session, report_id: int) -> tuple[Report, Loop]:
    report = session.get_one(Report, report_id)
    return report, session.get_one(Loop, report.loop_id)


def _needs_approval(session: Session, config: Config, report: Report, spec: WatchSpec, trusted: bool) -> str | None:
    if not trusted:
        return "It comes from someone who cannot direct me."
    if spec.fix == "ask":
        return "This watch asks before each fix."
    automatic = select(func.count()).where(
        Report.reporter == report.reporter,
        col(Report.approved_by).is_(None),
        col(Report.state).in_((State.WAITING, State.FIXING, State.PROPOSED, State.UNFIXED)),
        Report.created > time.time() - DAY,
    )
    if session.exec(automatic).one() >= (most := config.caps.fixes_per_reporter):
        return f"Its reporter has had {most} automatic fixes in a day."
    return None


def _question(parts: Parts, report: Report, why: str) -> Content:
    link = content.link(parts.slack.permalink(report.channel, report.ts), "This report")
    text = f"{link} looks like a bug. {why} Shall I try to fix it, for ${parts.config.caps.run_usd:.2f} at most?"
    choices = (
        button("Fix it", f"fix {report.id} {fingerprint(report)}", "primary"),
        button("Leave it", f"leave {report.id}"),
    )
    # The click covers exactly the text shown here.
    blocks = content.section(text) + content.preformatted(report.text) + content.buttons(*choices)
    return Content(text=f"Shall I fix this? {escape(report.title)}", blocks=blocks)


def _repo_for(config: Config, report: Report, watch: Loop) -> str:
    if named := watch.spec["repo"]:
        return config.repo(named).name
    if len(config.repos) == 1:
        return next(iter(config.repos))
    if report.repo in config.repos:
        return report.repo
    remedy = (
        "Name one with `/loopbot watch #channel --repo NAME`."
        if config.repos
        else "The operator adds one to loopbot.toml."
    )
    raise UsageError(f"I do not know which repository they concern. {remedy}")


def _fixing(session: Session, repo: str) -> int:
    return session.exec(select(func.count()).where(Report.state == State.FIXING, Report.repo == repo)).one()


def _open_pulls(session: Session, repo: str) -> int:
    return session.exec(select(func.count()).where(Pull.state == "open", Pull.repo == repo)).one()


def _start_fix(session: Session, config: Config, report: Report, watch: Loop, repo: str) -> Run:
    report.state, report.repo = State.FIXING, repo
    title = title_from(f"Fix: {report.title or 'a reported bug'}")
    spec = RunSpec(
        kind="fix",
        task="\n\nAdded in the thread: ".join([report.text, *report.notes]),
        title=title,
        repo=repo,
        caps=RunCaps.of(config.caps),
        origin=Origin(channel=report.channel, ts=report.ts, thread_ts=report.ts),
        branch=branch_for(title, f"{report.channel}/{report.ts}"),
        card=report_card_key(report),
    )
    place = report_place(report)
    owners = {"loop_id": watch.id, "report_id": report.id, "person": report.approved_by or report.reporter}
    return start_run(
        session, spec, channel=place.channel, thread_ts=place.thread_ts, priority=2 + urgency(report.severity), **owners
    )


HANDLERS: Handlers = {"triaged": after_triage}
