"""The turn loop: a person asks in a thread, and the bot answers there."""

import re
from functools import partial

from sqlmodel import Session, col, select

from bot.errors import Unavailable
from bot.gates.caps import RunCaps
from bot.loops.background import read_background
from bot.loops.parts import Parts
from bot.loops.publishing import pull_of, refresh_pull
from bot.loops.pulls.history import REBASE
from bot.loops.threads import aside, branch_for, latest_run, place_of
from bot.loops.watch import watch_of
from bot.runs.goals import title_from
from bot.runs.queue import start_run, steer_run
from bot.runs.spec import Origin, RunSpec, Sequel
from bot.slack.content import Content, escape
from bot.slack.history import replies
from bot.slack.messages import Message
from bot.slack.outbox import Place, post, react
from bot.store.database import Work
from bot.store.inbox import receive
from bot.store.tables import Run, Steer

PRIORITY = 1  # a person is waiting


async def start_turn(
    parts: Parts, message: Message, request: str, previous: Run | None, repo: str | None
) -> Work[None]:
    """`previous` is the thread's last run, which has ended."""
    assert message.user
    watch = await parts.db.transact(partial(watch_of, channel=message.channel))
    place = Place(message.channel, message.root)
    here = await parts.directory.channel(message.channel)
    if here.shared or not here.joined:
        place = Place(await aside(parts, message.channel, watch.spec["report_to"] if watch else None, message.user))
    before = RunSpec.model_validate(previous.spec) if previous else None
    repo = repo or (before and before.repo) or default_repo(parts, watch.spec["repo"] if watch else None, request)
    sequel = await _sequel(parts, previous) if previous and previous.repo == repo else None

    thread = await replies(parts.slack, message.channel, message.root) if message.thread_ts and here.joined else []
    earlier = [other for other in thread if float(other.ts) < float(message.ts)]
    if sequel and sequel.same_conversation and before and before.origin:
        heard = float(before.origin.ts)
        earlier = [other for other in earlier if float(other.ts) > heard and other.user != parts.slack.me.user]
    files = [file for other in (*earlier, message) if other.user != parts.slack.me.user for file in other.files]
    background = await read_background(parts, earlier, files)

    same_branch = bool(sequel and sequel.same_patch and previous and _holds_work(previous))
    title = before.title if before and same_branch else title_from(request)
    spec = RunSpec(
        kind="turn",
        task=request,
        title=title,
        repo=repo,
        caps=RunCaps.of(parts.config.caps),
        background=background.blocks,
        remarks=background.remarks,
        origin=Origin(channel=message.channel, ts=message.ts, thread_ts=message.root),
        branch=before.branch if before and same_branch else branch_for(title, f"{message.channel}/{message.ts}"),
        start=before.start if before and same_branch else None,
        onto=before.onto if before and same_branch else None,
        sequel=sequel,
    )

    def start(session: Session) -> None:
        latest = latest_run(session, Place(message.channel, message.root))
        if (latest and latest.id) != (previous and previous.id):
            raise Unavailable("Another run began in the thread meanwhile.", retry_after=0)
        links = {"person": message.user, "follows": previous.id if previous and sequel else None}
        start_run(session, spec, channel=place.channel, thread_ts=place.thread_ts, priority=PRIORITY, **links)

    return start


async def steer(parts: Parts, message: Message, text: str, run: Run) -> Work[None]:
    background = await read_background(parts, [], message.files)

    def pass_on(session: Session) -> None:
        if session.get_one(Run, run.id, with_for_update=True).ending:
            raise Unavailable("The run ended meanwhile.", retry_after=0)
        steer_run(session, run.id, text, background.blocks, message.model_dump())
        react(session, f"heard:{message.channel}/{message.ts}", message.channel, message.ts, "ok_hand")
        if background.remarks:
            said = Content(text=escape(" ".join(background.remarks)))
            post(session, f"unread:{message.channel}/{message.ts}", place_of(run), said)

    return pass_on


def pass_on_late_steering(session: Session, run: Run) -> None:
    """What was said too late for the run to hear is handled as a new request, unless somebody stopped the run."""
    if run.ending == "stopped":
        return
    for late in session.exec(
        select(Steer).where(Steer.run_id == run.id, Steer.id > run.steered).order_by(col(Steer.id))
    ):
        place = place_of(run)
        receive(
            session,
            "message",
            f"late/{late.id}",
            late.message | {"direct": True},
            lane=f"{place.channel}/{place.thread_ts}",
        )


def default_repo(parts: Parts, watched: str | None, text: str) -> str | None:
    """The channel's repository, else the only one, else the only one that the text names."""
    repos = list(parts.config.repos)
    if watched in repos:
        return watched
    named = (
        repos
        if len(repos) == 1
        else [name for name in repos if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text)]
    )
    return named[0] if len(named) == 1 else None


async def _sequel(parts: Parts, previous: Run) -> Sequel:
    pull = await parts.db.transact(partial(pull_of, repo=previous.repo, branch=previous.spec["branch"]))
    settled = pull is not None and (await refresh_pull(parts, pull)).state in ("merged", "closed")
    # A tick or an answer to reviewers had other instructions, and a run that never began told the model nothing.
    talked = previous.kind == "turn" and not previous.spec["skill"] and previous.rounds > 0
    return Sequel(same_conversation=talked, same_patch=not settled)


def _holds_work(run: Run) -> bool:
    """Its own patch, or the pull request that it started on top of. A rebase starts below that."""
    return bool(run.patch or (run.spec["start"] and run.spec["skill"] != REBASE))
