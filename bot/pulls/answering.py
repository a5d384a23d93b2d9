"""The one reply that reviewers get on GitHub when the run for their comments has ended."""

import logging
import secrets
from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel
from sqlmodel import Session, col, delete

from bot.github.activity import Activity
from bot.github.client import GitHubRefused, NoAccess
from bot.github.pulls import get_pull
from bot.github.remarks import Remark, reply_once
from bot.github.text import defuse
from bot.parts import Parts
from bot.pulls.memory import Memory
from bot.store.database import Work
from bot.store.flags import note_down, recall
from bot.store.tables import Flag, Run
from bot.threads.branches import pull_of
from bot.threads.results import Result

log = logging.getLogger(__name__)

LONGEST = 20_000


class Promise(BaseModel):
    slug: str
    number: int
    thread: int | None  # the inline thread, if all the comments are in one
    remarks: list[str]
    secret: str  # marks the reply, so that nobody else's comment can pass for it


def promise_reply(session: Session, run: Run, activity: Activity, remarks: Sequence[Remark]) -> None:
    threads = {remark.thread for remark in remarks}
    promise = Promise(
        slug=activity.slug,
        number=activity.pull.number,
        thread=threads.pop() if len(threads) == 1 else None,
        remarks=[remark.key for remark in remarks],
        secret=secrets.token_hex(8),
    )
    note_down(session, _key(run), promise.model_dump())


async def reply_to_reviewers(parts: Parts, result: Result) -> Work[None] | None:
    """Safe to repeat. If the branch moved under the run, the comments wait for another run instead."""
    run, github = result.run, parts.github
    if not (github and (promised := await parts.db.transact(partial(recall, key=_key(run))))):
        return None
    promise = Promise.model_validate(promised)
    try:
        if not result.overtaken and (await get_pull(github, promise.slug, promise.number)).state == "open":
            await reply_once(github, promise.slug, promise.number, promise.thread, promise.secret, _words(result))
    except (GitHubRefused, NoAccess) as error:  # such as a locked conversation; Slack still gets the answer
        log.warning("run %s could not reply on GitHub: %s", run.id, error)

    def kept(session: Session) -> None:
        session.exec(delete(Flag).where(col(Flag.key) == _key(run)))
        if result.overtaken and (pull := pull_of(session, run.repo, result.spec.branch)):
            memory = Memory.of(pull.memory)
            memory.handled = [key for key in memory.handled if key not in promise.remarks]
            pull.memory = memory.laid_over(pull.memory)

    return kept


def _words(result: Result) -> str:
    """The harness's own sentence comes first, so that the agent's words cannot claim a change that was not pushed."""
    run, pull, summary = result.run, result.pull, defuse(result.outcome.summary[:LONGEST])
    if pull:
        own = pull.run_id != run.id
        done = f"Pushed {pull.head[:12]}." if own else f"The change is in #{pull.number}, a draft onto this branch."
        return f"{done} {defuse(run.reason)}\n\n{summary}"
    if result.only_an_answer:
        return f"No code was changed.\n\n{summary}"
    if run.ending == "blocked" and not run.patch and summary:
        return f"No code was changed, and this needs a person.\n\n{summary}"
    return "I could not deal with this, and pushed nothing. It needs a person; the details are in Slack."


def _key(run: Run) -> str:
    return f"review-reply/{run.id}"
