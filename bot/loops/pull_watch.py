"""`/loop 5m watch <address>`: a loop that looks after one pull request until it is merged or closed."""

from functools import partial

from pydantic import BaseModel
from sqlmodel import Session, col, func, select

from bot.config import Repo
from bot.github.pulls import PullRequest
from bot.parts import Parts
from bot.pulls.following import follow
from bot.pulls.news import link_to
from bot.pulls.tending import Mandate, look_at, out_of_outsiders_sight, tend
from bot.routines.lifecycle import stop_loop
from bot.slack import content
from bot.slack.content import Content
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Pull, Run
from bot.threads.branches import own_pull
from bot.threads.places import rivals_in


class PullSpec(BaseModel):
    repo: str
    number: int
    url: str
    fix: bool = False  # the person asked for fixes on a branch that is not the bot's
    own: bool = False
    from_fork: bool = False
    thread_ts: str | None = None  # where the loop was asked for


def describe(loop: Loop) -> str:
    """In mrkdwn."""
    spec = PullSpec.model_validate(loop.spec)
    if spec.own:
        work = ", fix failed CI, answer reviews and rebase"
    elif spec.fix and spec.from_fork:
        work = " (it comes from a fork, so I cannot fix it)"
    else:
        work = ", and offer fixes as draft pull requests onto its branch" if spec.fix else ""
    subject = content.link(spec.url, f"pull request #{spec.number} of {spec.repo}")
    return f"watch {subject} until it is merged or closed: report reviews and CI results{work}"


async def tick(parts: Parts, loop: Loop, item: Inbox) -> Work[None] | None:
    spec = PullSpec.model_validate(loop.spec)
    own = await parts.db.transact(partial(own_pull, repo=spec.repo, number=spec.number))
    repo, activity = await look_at(parts, spec.repo, spec.number)
    place = await out_of_outsiders_sight(parts, Place(loop.channel, spec.thread_ts), loop.owner)
    # The bot's own pull request is worked on in one place, however many loops watch it.
    followed_in = await follow(parts, own, repo, activity, loop) if own else None
    if activity.pull.state != "open":
        return partial(_end, loop_id=loop.id, pull=activity.pull, place=place)
    if followed_in and followed_in.channel == place.channel:
        return None
    may_fix = spec.fix and not own
    mandate = await parts.db.transact(partial(_mandate, loop=loop, repo=repo, place=place)) if may_fix else None
    return await tend(parts, loop, activity, place, mandate)


def _mandate(session: Session, loop: Loop, repo: Repo, place: Place) -> Mandate | None:
    """Of several loops the oldest does the work, and it offers one draft at a time."""
    same = select(Loop).where(Loop.kind == loop.kind, col(Loop.spec)["url"].as_string() == loop.spec["url"])
    twins = [other.id for other in session.exec(same) if other.spec["fix"]]
    active = select(func.min(Loop.id)).where(col(Loop.id).in_(twins), Loop.state == "active")
    theirs = col(Run.loop_id).in_(twins)
    drafts = select(Pull.id).where(Pull.run_id == Run.id, Pull.state == "open", theirs)
    if session.exec(active).one() != loop.id or session.exec(drafts).first():
        return None
    return Mandate(repo, loop.id, loop.owner, theirs | rivals_in(place))


def _end(session: Session, loop_id: int, pull: PullRequest, place: Place) -> None:
    text = f"{link_to(pull, 'Pull request')} was {pull.state}, so L{loop_id} has ended."
    post(session, f"pull:L{loop_id}:end", place, Content(text=text))
    stop_loop(session, session.get_one(Loop, loop_id), f"the pull request being {pull.state}")
