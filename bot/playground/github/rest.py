"""The REST endpoints under /repos/{owner}/{name}, as plain functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bot.playground.github.repo import BOT_LOGIN, Issue, Pull, Refused, Repo, account, now
from bot.playground.server import Json

MAX_BODY = 65_536
MAX_TITLE = 256


@dataclass(frozen=True)
class Ask:
    repo: Repo
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: Json
    refuse_drafts: bool

    @property
    def issue(self) -> Pull | Issue:
        if not (found := self.repo.numbered.get(int(self.path["number"]))):
            raise Refused(404, "Not Found")
        return found

    @property
    def pull(self) -> Pull:
        if not isinstance(found := self.issue, Pull):
            raise Refused(404, "Not Found")
        return found


@dataclass(frozen=True)
class Listing:
    """Items to be paged: a bare array, or one under `key` in `wrapper`."""

    items: list[Json]
    key: str | None = None
    wrapper: Json | None = None


Endpoint = Callable[[Ask], Json | Listing]


def get_repo(ask: Ask) -> Json:
    repo = ask.repo
    return {
        "name": repo.name.partition("/")[2],
        "full_name": repo.name,
        "owner": account(repo.owner),
        "private": True,
        "html_url": repo.url,
        "clone_url": f"{repo.url}.git",
        "default_branch": repo.default_branch,
        "permissions": {"admin": False, "push": True, "pull": True},
    }


def create_pull(ask: Ask) -> Json:
    repo, body, branches = ask.repo, ask.body, ask.repo.branches()
    head, base = body.get("head", "").removeprefix(f"{repo.owner}:"), body.get("base", "")
    _check_text(body, required="title")
    _valid(head in branches, field="head", code="invalid")
    _valid(base in branches, field="base", code="invalid")
    duplicate = any((pull.head, pull.base, pull.state) == (head, base, "open") for pull in repo.pulls)
    _valid(not duplicate, message=f"A pull request already exists for {repo.owner}:{head}.")
    _valid(repo.commits_between(base, head), message=f"No commits between {base} and {head}")
    draft = bool(body.get("draft"))
    _valid(not (draft and ask.refuse_drafts), message="Draft pull requests are not supported in this repository.")
    return _detail(ask, repo.open_pull(body["title"], body.get("body"), head, base, draft, BOT_LOGIN))


def list_pulls(ask: Ask) -> Listing:
    state, head, branches = ask.query.get("state", "open"), ask.query.get("head", ""), ask.repo.follow_branches()
    pulls = [
        pull
        for pull in reversed(ask.repo.pulls)
        if state in ("all", pull.state)
        # Without the owner, the filter is ignored.
        and (":" not in head or head == f"{ask.repo.owner}:{pull.head}")
        and ask.query.get("base", pull.base) == pull.base
    ]
    return Listing([_summary(ask, pull, branches) for pull in pulls])


def update_pull(ask: Ask) -> Json:
    pull = ask.pull
    _check_text(ask.body)
    state = ask.body.get("state", pull.state)
    _valid(state == "closed" or (state == "open" and not pull.merged), field="state", code="invalid")
    ask.repo.follow_branches()
    pull.title, pull.body = ask.body.get("title", pull.title), ask.body.get("body", pull.body)
    pull.closed_at = (pull.closed_at or now()) if state == "closed" else None
    return _detail(ask, pull)


def list_issues(ask: Ask) -> Listing:
    """Newest first, and with the pull requests among them."""
    listed = (item for _, item in sorted(ask.repo.numbered.items(), reverse=True))
    return Listing([_issue(item) for item in listed if ask.query.get("state", "open") in ("all", item.state)])


def add_labels(ask: Ask) -> Listing:
    labels = ask.body.get("labels", [])
    _valid(labels and all(0 < len(label) <= 50 for label in labels), field="name", code="invalid")
    ask.issue.labels = list(dict.fromkeys([*ask.issue.labels, *labels]))
    return Listing(_labels(ask.issue))


def remove_label(ask: Ask) -> Listing:
    if ask.path["label"] not in ask.pull.labels:
        raise Refused(404, "Label does not exist")
    ask.pull.labels.remove(ask.path["label"])
    return Listing(_labels(ask.pull))


def add_comment(ask: Ask) -> Json:
    _check_text(ask.body, required="body")
    return ask.repo.remark(ask.pull, ask.pull.comments, BOT_LOGIN, ask.body["body"])


def reply_to_review_comment(ask: Ask) -> Json:
    _check_text(ask.body, required="body")
    comments, key = ask.pull.review_comments, int(ask.path["comment"])
    parent = next((comment for comment in comments if comment["id"] == key), None)
    if parent is None:
        raise Refused(404, "Parent comment not found")
    _valid("in_reply_to_id" not in parent, message="Replies to replies are not supported")
    place = {name: parent[name] for name in ("path", "line", "commit_id")}
    return ask.repo.remark(ask.pull, comments, BOT_LOGIN, ask.body["body"], in_reply_to_id=key, **place)


def permission(ask: Ask) -> Json:
    role = ask.repo.permissions.get(ask.path["user"], "none")
    legacy = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": legacy, "role_name": role, "user": account(ask.path["user"])}


def check_runs(ask: Ask) -> Listing:
    sha = ask.repo.commit(ask.path["ref"])
    return Listing([run for (commit, _), run in ask.repo.check_runs.items() if commit == sha], "check_runs")


def combined_status(ask: Ask) -> Listing:
    sha = ask.repo.commit(ask.path["ref"])
    statuses = [status for (commit, _), status in ask.repo.statuses.items() if commit == sha]
    states = {status["state"] for status in statuses}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return Listing(statuses, "statuses", {"state": state, "sha": sha})


PULL, ISSUE = r"/pulls/{number:\d+}", r"/issues/{number:\d+}"
ENDPOINTS: list[tuple[str, str, int, Endpoint]] = [
    ("GET", "", 200, get_repo),
    ("GET", "/pulls", 200, list_pulls),
    ("POST", "/pulls", 201, create_pull),
    ("GET", PULL, 200, lambda ask: _detail(ask, ask.pull)),
    ("PATCH", PULL, 200, update_pull),
    ("GET", PULL + "/reviews", 200, lambda ask: Listing(ask.pull.reviews)),
    ("GET", PULL + "/comments", 200, lambda ask: Listing(ask.pull.review_comments)),
    ("POST", PULL + r"/comments/{comment:\d+}/replies", 201, reply_to_review_comment),
    ("GET", "/issues", 200, list_issues),
    ("GET", ISSUE, 200, lambda ask: _issue(ask.issue)),
    ("POST", ISSUE + "/labels", 200, add_labels),
    ("DELETE", ISSUE + "/labels/{label}", 200, remove_label),
    ("GET", ISSUE + "/comments", 200, lambda ask: Listing(ask.pull.comments)),
    ("POST", ISSUE + "/comments", 201, add_comment),
    ("GET", "/collaborators/{user}/permission", 200, permission),
    ("GET", "/commits/{ref:.+}/check-runs", 200, check_runs),
    ("GET", "/commits/{ref:.+}/status", 200, combined_status),
]


def _summary(ask: Ask, pull: Pull, branches: dict[str, str]) -> Json:
    def end(ref: str, sha: str | None) -> Json:
        return {"ref": ref, "sha": sha, "label": f"{ask.repo.owner}:{ref}", "repo": get_repo(ask)}

    plain = ("number", "title", "body", "state", "draft", "created_at", "closed_at")
    return {name: getattr(pull, name) for name in plain} | {
        "html_url": pull.url,
        "user": account(pull.author),
        "merged_at": pull.closed_at if pull.merged else None,
        "labels": _labels(pull),
        "head": end(pull.head, pull.sha) | ({"repo": {"full_name": pull.fork}} if pull.fork else {}),
        "base": end(pull.base, branches.get(pull.base)),
    }


def _detail(ask: Ask, pull: Pull) -> Json:
    counts = {"comments": len(pull.comments), "review_comments": len(pull.review_comments)}
    branches = ask.repo.follow_branches()
    merging = {"merged": pull.merged, "mergeable": ask.repo.mergeable(pull, branches)}
    return _summary(ask, pull, branches) | counts | merging


def _issue(item: Pull | Issue) -> Json:
    plain = {name: getattr(item, name) for name in ("number", "title", "body", "state")}
    issue = plain | {"html_url": item.url, "user": account(item.author), "labels": _labels(item)}
    return issue | ({"pull_request": {"html_url": item.url}} if isinstance(item, Pull) else {})


def _labels(item: Pull | Issue) -> list[Json]:
    return [{"name": label} for label in item.labels]


def _check_text(body: Json, required: str = "") -> None:
    _valid(not required or str(body.get(required) or "").strip(), field=required, code="missing_field")
    for name, most in (("title", MAX_TITLE), ("body", MAX_BODY)):
        _valid(
            len(body.get(name) or "") <= most, field=name, message=f"{name} is too long (maximum is {most} characters)"
        )


def _valid(condition: object, **error: str) -> None:
    if not condition:
        raise Refused(422, "Validation Failed", errors=[{"resource": "PullRequest", "code": "custom", **error}])
