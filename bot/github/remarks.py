"""Reviews and comments on a pull request, and the bot's replies to them."""

import logging
from dataclasses import dataclass
from typing import Any, Literal

from bot.github.client import GitHub, NoAccess

log = logging.getLogger(__name__)

MARK = "<!-- loopbot:"
Kind = Literal["review", "inline", "discussion"]
LISTS: dict[Kind, str] = {
    "review": "pulls/{}/reviews",
    "inline": "pulls/{}/comments",
    "discussion": "issues/{}/comments",
}


@dataclass(frozen=True)
class Remark:
    kind: Kind
    id: int
    author: str
    by_bot: bool
    body: str
    url: str
    verdict: str  # a review's state
    commit: str | None  # the head when it was written
    place: str  # an inline comment's file and line
    hunk: str
    thread: int | None  # the first comment of an inline thread

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.id}"


async def read_remarks(github: GitHub, slug: str, number: int) -> list[Remark]:
    """Without reviews that are not submitted, and the empty ones that GitHub wraps around inline comments."""
    found = [
        _read(kind, item)
        for kind, path in LISTS.items()
        for item in await github.items(f"/repos/{slug}/{path.format(number)}")
    ]
    return [
        remark
        for remark in found
        if remark.verdict != "PENDING" and (remark.body or remark.verdict in ("APPROVED", "CHANGES_REQUESTED"))
    ]


async def from_others(github: GitHub, remarks: list[Remark]) -> list[Remark]:
    if not remarks:
        return []
    try:
        me = (await github.get("/user"))["login"]
    except NoAccess as error:  # an app has no user, and is known by its mark
        if error.status == 401:
            raise
        me = None
    return [remark for remark in remarks if remark.author != me and MARK not in remark.body]


async def can_write(github: GitHub, slug: str, login: str) -> bool:
    """A comment's `author_association` will not do: a member or a collaborator may only be able to read."""
    try:
        found = await github.get(f"/repos/{slug}/collaborators/{login}/permission")
    except NoAccess as error:
        if error.status == 401:
            raise
        log.warning("%s is taken to have no write access: %s", login, error)
        return False
    return found["permission"] in ("admin", "write")


async def reply_once(github: GitHub, slug: str, number: int, thread: int | None, key: str, text: str) -> None:
    """In the inline thread if it still exists, else in the discussion. The reply carries its key, unseen."""
    mark, remarks = f"{MARK}{key} -->", await read_remarks(github, slug, number)
    if any(mark in remark.body for remark in remarks):
        return
    threaded = any(remark.kind == "inline" and remark.id == thread for remark in remarks)
    path = f"pulls/{number}/comments/{thread}/replies" if threaded else f"issues/{number}/comments"
    await github.post(f"/repos/{slug}/{path}", body=f"{text}\n\n{mark}")


def _read(kind: Kind, item: dict[str, Any]) -> Remark:
    user = item.get("user") or {"login": "ghost"}
    line = item.get("line") or item.get("original_line")
    return Remark(
        kind=kind,
        id=item["id"],
        author=user["login"],
        by_bot=user.get("type") == "Bot",
        body=(item.get("body") or "").strip(),
        url=item.get("html_url") or "",
        verdict=item.get("state") or "",
        commit=item.get("original_commit_id") or item.get("commit_id"),
        place=":".join(str(part) for part in (item.get("path"), line) if part),
        hunk=item.get("diff_hunk") or "",
        thread=(item.get("in_reply_to_id") or item["id"]) if kind == "inline" else None,
    )
