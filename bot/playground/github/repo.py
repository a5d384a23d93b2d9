"""A repository with its pull requests and checks."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bot.playground.github.git import git
from bot.playground.server import Json

BOT_LOGIN = "loopbot"


class Refused(Exception):
    def __init__(self, status: int, message: str, **extra: object) -> None:
        super().__init__(message)
        self.status = status
        self.body: Json = {"message": message, "status": str(status), **extra}


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Pull:
    repo: str
    number: int
    url: str
    title: str
    body: str | None
    head: str
    base: str
    draft: bool
    author: str
    sha: str
    """The head commit when last looked at. It follows the branch while the pull request is open."""
    created_at: str = field(default_factory=now)
    closed_at: str | None = None
    merged: bool = False
    fork: str | None = None
    """The "owner/name" that it claims to come from."""
    labels: list[str] = field(default_factory=list)
    comments: list[Json] = field(default_factory=list)
    reviews: list[Json] = field(default_factory=list)
    review_comments: list[Json] = field(default_factory=list)

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"


@dataclass
class Issue:
    number: int
    url: str
    title: str
    body: str | None
    author: str
    state: str = "open"
    labels: list[str] = field(default_factory=list)


@dataclass
class Repo:
    name: str
    git_dir: Path
    url: str
    default_branch: str
    ids: Iterator[int] = field(default_factory=lambda: itertools.count(1001))
    pulls: list[Pull] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    permissions: dict[str, str] = field(default_factory=lambda: {BOT_LOGIN: "write", "maintainer": "write"})
    check_runs: dict[tuple[str, str], Json] = field(default_factory=dict)
    """The latest run by commit and name, as are `statuses`."""
    statuses: dict[tuple[str, str], Json] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)
    test_merges: dict[tuple[str, str], bool] = field(default_factory=dict)

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    @property
    def numbered(self) -> dict[int, Pull | Issue]:
        """Issues and pull requests share one series of numbers."""
        everything: list[Pull | Issue] = [*self.pulls, *self.issues]
        return {item.number: item for item in everything}

    def branches(self) -> dict[str, str]:
        listing = git(self.git_dir, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def commit(self, ref: str) -> str:
        try:
            return git(self.git_dir, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except RuntimeError:
            raise Refused(422, f"No commit found for SHA: {ref}") from None

    def commits_between(self, base: str, head: str) -> int:
        return int(git(self.git_dir, "rev-list", "--count", f"refs/heads/{base}..refs/heads/{head}"))

    def follow_branches(self) -> dict[str, str]:
        branches = self.branches()
        for pull in self.pulls:
            if pull.state == "open":
                pull.sha = branches.get(pull.head, pull.sha)
        return branches

    def mergeable(self, pull: Pull, branches: dict[str, str]) -> bool | None:
        """Asking starts the test merge, so the first answer for two commits is None. It needs git 2.38."""
        pair = (branches[pull.base], pull.sha)
        if pull.state != "open" or pair in self.test_merges:
            return self.test_merges.get(pair)
        try:
            if self.commits_between(pull.head, pull.base):
                git(self.git_dir, "merge-tree", "--write-tree", *pair)
        except RuntimeError:
            self.test_merges[pair] = False
        else:
            self.test_merges[pair] = True
        return None

    def open_pull(self, title: str, body: str | None, head: str, base: str, draft: bool, author: str) -> Pull:
        number = len(self.numbered) + 1
        url, sha = f"{self.url}/pull/{number}", self.branches()[head]
        git(self.git_dir, "symbolic-ref", f"refs/pull/{number}/head", f"refs/heads/{head}")
        self.pulls.append(Pull(self.name, number, url, title, body, head, base, draft, author, sha))
        return self.pulls[-1]

    def remark(self, pull: Pull, among: list[Json], user: str, body: str, **fields: object) -> Json:
        """Add a comment or a review to one of the pull request's lists."""
        key = next(self.ids)
        invited = user in self.permissions
        author = {"user": account(user), "author_association": "COLLABORATOR" if invited else "NONE"}
        dates = {"created_at": now(), "updated_at": now()}
        among.append({"id": key, "html_url": f"{pull.url}#{key}", "body": body, **author, **dates, **fields})
        return among[-1]


def account(login: str) -> Json:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
