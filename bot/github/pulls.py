"""Draft pull requests, one for each branch however often it is asked for."""

import logging
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlencode

from bot.errors import LoopbotError
from bot.github.client import GitHub, GitHubRefused, NoAccess, OutcomeUnknown
from bot.store.tables import Json

log = logging.getLogger(__name__)

TITLE_LIMIT = 256
BODY_LIMIT = 65_536
CUT = "\n\n(cut: GitHub allows no more)"


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    branch: str
    base: str
    base_commit: str
    from_fork: bool
    conflicts: bool  # also False while GitHub has not worked it out


async def open_pull(
    github: GitHub, slug: str, *, branch: str, base: str, title: str, body: str, label: str | None = None
) -> PullRequest:
    """The branch's pull request: made if there is none, brought up to date if it is open, else left as it is."""
    words = {"title": " ".join(title.split())[:TITLE_LIMIT] or branch, "body": _fit(body)}
    found = await _find(github, slug, branch) or await _create(github, slug, words | {"head": branch, "base": base})
    pull = _read(found)
    if pull.state != "open":
        return pull
    if any((found.get(name) or "") != value for name, value in words.items()):
        await github.patch(f"/repos/{slug}/pulls/{pull.number}", **words)
    if label and label not in [known["name"] for known in found.get("labels") or []]:
        try:
            await github.post(f"/repos/{slug}/issues/{pull.number}/labels", labels=[label])
        except LoopbotError as error:
            log.warning("%s did not get its label: %s", pull.url, error)
    return pull


async def remove_label(github: GitHub, slug: str, number: int, label: str) -> None:
    try:
        await github.delete(f"/repos/{slug}/issues/{number}/labels/{quote(label)}")
    except (NoAccess, GitHubRefused) as error:  # also when it is not there
        log.info("%s#%s: the label was not removed: %s", slug, number, error)


async def get_pull(github: GitHub, slug: str, number: int) -> PullRequest:
    return _read(await github.get(f"/repos/{slug}/pulls/{number}"))


async def _find(github: GitHub, slug: str, branch: str) -> Json | None:
    query = urlencode({"head": f"{slug.partition('/')[0]}:{branch}", "state": "all"})
    # GitHub ignores a filter that it cannot resolve, and then lists other people's pull requests.
    pulls = [pull for pull in await github.get(f"/repos/{slug}/pulls?{query}") if pull["head"]["ref"] == branch]
    return max(pulls, key=lambda pull: (pull["state"] == "open", pull["number"]), default=None)


async def _create(github: GitHub, slug: str, fields: dict[str, str], *, draft: bool = True) -> Json:
    try:
        created: Json = await github.post(f"/repos/{slug}/pulls", **fields, draft=draft)
    except (GitHubRefused, OutcomeUnknown) as error:
        if found := await _find(github, slug, fields["head"]):
            return found
        if draft and isinstance(error, GitHubRefused) and "draft pull request" in str(error).lower():
            return await _create(github, slug, fields, draft=False)
        if "already exists" in str(error):
            raise OutcomeUnknown("GitHub has the pull request but does not list it yet.", retry_after=5) from None
        raise
    return created


def _read(pull: Json) -> PullRequest:
    head, base = pull["head"], pull["base"]
    return PullRequest(
        number=pull["number"],
        url=pull["html_url"],
        state="merged" if pull.get("merged_at") else "open" if pull["state"] == "open" else "closed",
        head=head["sha"],
        branch=head["ref"],
        base=base["ref"],
        base_commit=base["sha"],
        from_fork=(head.get("repo") or {}).get("full_name") != (base.get("repo") or {}).get("full_name"),
        conflicts=pull.get("mergeable") is False,
    )


def _fit(body: str) -> str:
    """Cut at a line's end, since half a code span would bring its text to life."""
    if len(body) <= BODY_LIMIT:
        return body
    kept = body[: BODY_LIMIT - len(CUT)]
    whole_lines, _, last = kept.rpartition("\n")
    return (whole_lines if "`" in last else kept) + CUT
