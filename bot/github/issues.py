"""A repository's open issues."""

import logging
from dataclasses import dataclass
from typing import Any

from bot.github.client import MOST_ITEMS, PAGE, GitHub, GitHubRefused, NoAccess

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    author: str
    labelled: bool

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}".strip()


async def open_issues(github: GitHub, slug: str, *, after: int, most: int = MOST_ITEMS) -> list[Issue]:
    """The newest with a higher number than `after`, oldest first. Looking again is a conditional request."""
    found: dict[int, Issue] = {}
    for page in range(1, MOST_ITEMS // PAGE + 1):
        items = await github.get(f"/repos/{slug}/issues?state=open&sort=created&per_page={PAGE}&page={page}")
        found |= {issue.number: issue for issue in map(_read, items) if issue and issue.number > after}
        if len(items) < PAGE or items[-1]["number"] <= after or len(found) >= most:
            break
    return [found[number] for number in sorted(found)[-most:]]


async def issue_if_open(github: GitHub, slug: str, number: int) -> Issue | None:
    try:
        return _read(await github.get(f"/repos/{slug}/issues/{number}"))
    except GitHubRefused:  # deleted, or moved
        return None
    except NoAccess as error:
        if error.status == 404:
            return None
        raise


async def add_label(github: GitHub, slug: str, number: int, label: str) -> None:
    """A token that may only read issues leaves them as they are."""
    try:
        await github.post(f"/repos/{slug}/issues/{number}/labels", labels=[label])
    except (NoAccess, GitHubRefused) as error:
        log.info("%s#%s did not get its label: %s", slug, number, error)


def _read(item: dict[str, Any]) -> Issue | None:
    if "pull_request" in item or item["state"] != "open":
        return None
    author = (item.get("user") or {"login": "ghost"})["login"]
    return Issue(item["number"], item["html_url"], item["title"], item.get("body") or "", author, bool(item["labels"]))
