"""`/loop 5m watch <address>`: a loop that looks after one pull request until it is merged or closed."""

import re

from pydantic import BaseModel
from sqlmodel import Session
from yarl import URL

from bot.access import is_person
from bot.config import Repo
from bot.errors import UsageError
from bot.github.activity import read_activity
from bot.github.client import NoAccess, git_hosts
from bot.github.pulls import get_pull
from bot.loops.cards import has_guests
from bot.loops.parts import Parts
from bot.loops.pulls.memory import Memory
from bot.loops.pulls.news import bulletin, link_to, news_of
from bot.loops.routines import stop_loop
from bot.slack.content import Content
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Inbox, Json, Loop

WATCH = re.compile(
    r"\W*(?:please\s+)?(?:watch|follow|monitor|babysit)\b[^/]{0,60}?"
    r"(?P<site>https?://[^/\s|<>]+)/(?P<slug>[\w.-]+/[\w.-]+)/pull/(?P<number>[0-9]{1,9})\b[^\s<>]*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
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


async def recognise(parts: Parts, user: str, text: str) -> Json | None:
    """The spec of a loop of kind "pull", if that is what the text asks for."""
    if not (found := WATCH.fullmatch(text)):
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
    own = not pull.from_fork and pull.branch.startswith("loopbot/")
    facts = {"fix": asks_for_fixes(found["rest"]), "own": own, "from_fork": pull.from_fork}
    return PullSpec(repo=repo.name, number=pull.number, url=pull.url, **facts).model_dump()


def asks_for_fixes(words: str) -> bool:
    """An order, as in "and fix it". "Tell me when the fix lands" and "but don't fix it" are none."""
    return bool(ASKING.search(words)) and not NO_FIX.search(words)


def describe(loop: Loop) -> str:
    """Plain text."""
    spec = PullSpec.model_validate(loop.spec)
    if spec.own:
        work = ", fix failed CI, answer reviews and rebase"
    elif spec.fix and spec.from_fork:
        work = " (it comes from a fork, so I cannot fix it)"
    else:
        work = ", and offer fixes as draft pull requests onto its branch" if spec.fix else ""
    subject = f"pull request #{spec.number} of {spec.repo}"
    return f"Watch {subject} until it is merged or closed: report reviews and CI results{work}"


async def tick(parts: Parts, loop: Loop, item: Inbox) -> Work[None] | None:
    spec = PullSpec.model_validate(loop.spec)
    if not (parts.github and (slug := parts.slug(parts.config.repo(spec.repo)))):
        raise UsageError(f"I can no longer reach {spec.repo} on GitHub. Check GITHUB_TOKEN and loopbot.toml.")
    activity = await read_activity(parts.github, slug, spec.number)
    shared = not is_person(loop.channel) and (await parts.directory.channel(loop.channel)).shared
    place = Place(loop.owner if shared else loop.channel)
    guests = await has_guests(parts, place.channel)

    def keep(session: Session) -> None:
        current, pull = session.get_one(Loop, loop.id, with_for_update=True), activity.pull
        memory = Memory.of(current.memory)
        if pull.state != "open":
            text = f"{link_to(pull, 'Pull request')} was {pull.state}, so L{loop.id} has ended."
            post(session, f"pull-end:{loop.id}", place, Content(text=text))
            stop_loop(session, current, f"the pull request being {pull.state}")
        elif news := news_of(activity, memory.told):
            post(session, f"pull-news:L{loop.id}:{news[0].key}", place, bulletin(pull, news, guests=guests))
            memory.told += [fact.key for fact in news]
            current.memory = memory.laid_over(current.memory)

    return keep


def _configured(parts: Parts, site: str, slug: str) -> tuple[Repo, str]:
    try:
        host = (URL(site).host_port_subcomponent or "").removeprefix("www.")
    except ValueError:
        host = ""
    known = {name: repo for repo in parts.config.repos.values() if (name := parts.slug(repo))}
    for name, repo in known.items():
        if name.casefold() == slug.casefold() and host in git_hosts(parts.settings.github_api_url):
            return repo, name
    mine = f"I know: {', '.join(known)}." if known else "None on GitHub is set up yet."
    raise UsageError(f"{site}/{slug} is not a configured repository. {mine} The operator adds one to loopbot.toml.")
