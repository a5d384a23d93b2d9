"""The turn loop: a person asks in a thread, and the bot answers there."""

from functools import partial

from sqlmodel import Session

from bot.errors import Unavailable
from bot.feedback.watches import default_repo, watch_of
from bot.gates.caps import RunCaps
from bot.parts import Parts
from bot.pulls.publishing import SETTLED, refresh_pull
from bot.runs.goals import title_from
from bot.runs.queue import start_run
from bot.runs.spec import Origin, RunSpec, Sequel
from bot.skills.names import REBASE
from bot.slack.history import replies
from bot.slack.messages import Message
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.store.tables import Run
from bot.threads.background import read_background
from bot.threads.branches import branch_for, pull_of
from bot.threads.places import aside, latest_run

PRIORITY = 1  # a person is waiting


async def start_turn(
    parts: Parts, message: Message, request: str, previous: Run | None, repo: str | None
) -> Work[None]:
    """`previous` is the thread's last run, which has ended."""
    assert message.user
    watch = await parts.db.transact(partial(watch_of, channel=message.channel))
    place = Place(message.channel, message.root)
    here = await parts.directory.channel(message.channel)
    if not here.among_ourselves:
        place = Place(await aside(parts, message.channel, watch.spec["report_to"] if watch else None, message.user))
    before = RunSpec.model_validate(previous.spec) if previous else None
    if not repo and before and before.repo in parts.config.repos:
        repo = before.repo
    repo = repo or await default_repo(parts, message.channel, request)
    goes_on = previous and previous.repo == repo and here.among_ourselves
    sequel = await _sequel(parts, previous) if previous and goes_on else None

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


async def _sequel(parts: Parts, previous: Run) -> Sequel:
    pull = await parts.db.transact(partial(pull_of, repo=previous.repo, branch=previous.spec["branch"]))
    settled = pull is not None and (await refresh_pull(parts, pull)).state in SETTLED
    # A tick or an answer to reviewers had other instructions, and a run that never began told the model nothing.
    # After a month its journal is gone.
    talked = previous.kind == "turn" and not previous.spec["skill"] and previous.rounds > 0 and previous.entries > 0
    return Sequel(same_conversation=talked, same_patch=not settled)


def _holds_work(run: Run) -> bool:
    """Its own patch, or the pull request that it started on top of. A rebase starts below that."""
    return bool(run.patch or (run.spec["start"] and run.spec["skill"] != REBASE))
