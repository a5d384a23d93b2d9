"""`/loop 5m watch <address>`: a loop that looks after one pull request until it is merged or closed."""

import re
from functools import partial

from pydantic import BaseModel
from sqlmodel import Session, col, func, select
from yarl import URL

from bot.config import Repo
from bot.errors import UsageError
from bot.github.client import NoAccess, git_hosts
from bot.github.pulls import PullRequest, get_pull
from bot.loops.following import follow
from bot.loops.parts import Parts
from bot.loops.pulls.history import in_thread
from bot.loops.pulls.news import link_to
from bot.loops.pulls.tending import Mandate, look_at, out_of_outsiders_sight, tend
from bot.loops.routines import stop_loop
from bot.slack import content
from bot.slack.content import Content
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Inbox, Json, Loop, Pull, Run

_VERB = r"\W*(?:please\s+)?(?:watch|follow|monitor|babysit|track|poll|check|keep an eye on)\b"
WATCH = re.compile(
    rf"(?:{_VERB}[^/]{{0,60}}?|\W*)(?P<site>(?:https?://)?\b[\w.-]+(?::\d+)?)"
    r"/(?P<slug>[\w.-]+/[\w.-]+)/pull/(?P<number>[0-9]{1,9})\b[^\s<>]*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
# As an ordinary loop, this would pay a model that cannot see GitHub.
WITHOUT_ADDRESS = re.compile(rf"(?i){_VERB}(?: on)?(?: the| my)? (?:pr|pull request) ?#?\d")
FIX = r"\b(?:fix(?:ing)?|repair|address|answer|resolve)\b"
NO_FIX = re.compile(rf"(?i)(?:\b(?:no|not|never|without|only|dont)\b|n['’]t\b)\W+(?:\w+\W+){{0,2}}{FIX}")
ASKING = re.compile(rf"(?i)(?:^\W*|[,;.:&]\s*|\b(?:and|then|please|also)\s+|--|[—–]){FIX}")


class PullSpec(BaseModel):
    repo: str
    number: int
    url: str
    fix: bool = False  # the person asked for fixes on a branch that is not the bot's
    own: bool = False
    from_fork: bool = False
    thread_ts: str | None = None  # where the loop was asked for


async def recognise(parts: Parts, user: str, text: str) -> Json | None:
    """The spec of a loop of kind "pull", if that is what the text asks for."""
    if not (found := WATCH.fullmatch(text)):
        if WITHOUT_ADDRESS.match(text):
            raise UsageError("Give its address. For example: `/loop 5m watch https://github.com/OWNER/NAME/pull/12`")
        return None
    repo, slug = _configured(parts, found["site"], found["slug"])
    if not parts.github:
        raise UsageError("I cannot watch a pull request without GITHUB_TOKEN. The operator puts one in .env.")
    try:
        pull = await get_pull(parts.github, slug, int(found["number"]))
    except NoAccess as error:
        missing = f"{slug} has no pull request #{found['number']} that I can see. Check the address."
        raise UsageError(missing if error.status == 404 else str(error)) from None
    if pull.state != "open":
        raise UsageError(f"Pull request #{pull.number} is already {pull.state}, so there is nothing to watch.")
    own = bool(await parts.db.transact(partial(_own, repo=repo.name, number=pull.number)))
    facts = {"fix": asks_for_fixes(found["rest"]), "own": own, "from_fork": pull.from_fork}
    return PullSpec(repo=repo.name, number=pull.number, url=pull.url, **facts).model_dump()


def asks_for_fixes(words: str) -> bool:
    """An order, as in "and fix it". "Tell me when the fix lands" and "but don't fix it" are none."""
    return bool(ASKING.search(words)) and not NO_FIX.search(words)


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
    own = await parts.db.transact(partial(_own, repo=spec.repo, number=spec.number))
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


def _own(session: Session, repo: str, number: int) -> Pull | None:
    return session.exec(select(Pull).where(Pull.repo == repo, Pull.number == number)).first()


def _mandate(session: Session, loop: Loop, repo: Repo, place: Place) -> Mandate | None:
    """Of several loops the oldest does the work, and it offers one draft at a time."""
    same = select(Loop).where(Loop.kind == loop.kind, col(Loop.spec)["url"].as_string() == loop.spec["url"])
    twins = [other.id for other in session.exec(same) if other.spec["fix"]]
    active = select(func.min(Loop.id)).where(col(Loop.id).in_(twins), Loop.state == "active")
    theirs = col(Run.loop_id).in_(twins)
    drafts = select(Pull.id).where(Pull.run_id == Run.id, Pull.state == "open", theirs)
    if session.exec(active).one() != loop.id or session.exec(drafts).first():
        return None
    return Mandate(repo, loop.id, loop.owner, theirs | in_thread(place))


def _end(session: Session, loop_id: int, pull: PullRequest, place: Place) -> None:
    text = f"{link_to(pull, 'Pull request')} was {pull.state}, so L{loop_id} has ended."
    post(session, f"pull:L{loop_id}:end", place, Content(text=text))
    stop_loop(session, session.get_one(Loop, loop_id, with_for_update=True), f"the pull request being {pull.state}")


def _configured(parts: Parts, site: str, slug: str) -> tuple[Repo, str]:
    try:
        host = (URL(site if "//" in site else f"//{site}").host_port_subcomponent or "").removeprefix("www.")
    except ValueError:
        host = ""
    known = {name: repo for repo in parts.config.repos.values() if (name := parts.slug(repo))}
    for name, repo in known.items():
        if name.casefold() == slug.casefold() and host in git_hosts(parts.settings.github_api_url):
            return repo, name
    mine = f"I know: {', '.join(known)}." if known else "None on GitHub is set up yet."
    raise UsageError(f"{site}/{slug} is not a configured repository. {mine} The operator adds one to loopbot.toml.")
