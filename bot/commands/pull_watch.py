"""Telling a request to watch a pull request from other requests to /loop."""

import re
from functools import partial

from yarl import URL

from bot.config import Repo
from bot.errors import UsageError
from bot.github.client import NoAccess, git_hosts
from bot.github.pulls import get_pull
from bot.loops.pull_watch import PullSpec
from bot.parts import Parts
from bot.store.tables import Json
from bot.threads.branches import own_pull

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


async def recognise(parts: Parts, text: str) -> Json | None:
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
    own = bool(await parts.db.transact(partial(own_pull, repo=repo.name, number=pull.number)))
    facts = {"fix": asks_for_fixes(found["rest"]), "own": own, "from_fork": pull.from_fork}
    return PullSpec(repo=repo.name, number=pull.number, url=pull.url, **facts).model_dump()


def asks_for_fixes(words: str) -> bool:
    """An order, as in "and fix it". "Tell me when the fix lands" and "but don't fix it" are none."""
    return bool(ASKING.search(words)) and not NO_FIX.search(words)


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
