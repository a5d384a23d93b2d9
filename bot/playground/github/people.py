"""What maintainers, reviewers and CI do in the local GitHub."""

from pathlib import Path

from bot.playground.github.api import GitHubApi
from bot.playground.github.git import git
from bot.playground.github.repo import Issue, Pull, Repo, now
from bot.playground.server import Json


class LocalGitHub(GitHubApi):
    """The user "maintainer" has write access to every repository; others have none until `set_permission`."""

    def add_repo(self, name: str, source: Path) -> str:
        """Serve a copy of a git repository as "owner/name", and return its clone address."""
        git_dir = self.git_dir(name)
        git_dir.parent.mkdir(parents=True, exist_ok=True)
        git(self.folder, "clone", "--bare", "--quiet", "--template=", str(source.resolve()), str(git_dir))
        default_branch = git(git_dir, "symbolic-ref", "--short", "HEAD")
        self.repos[name] = Repo(name, git_dir, f"{self.url}/{name}", default_branch)
        return f"{self.url}/{name}.git"

    def git_dir(self, name: str) -> Path:
        return self.folder / f"{name}.git"

    def branches(self, name: str) -> dict[str, str]:
        """Each branch's commit."""
        return self.repos[name].branches()

    def set_permission(self, name: str, user: str, role: str) -> None:
        self.repos[name].permissions[user] = role

    def add_pull(self, name: str, head: str, title: str = "A change", user: str = "maintainer") -> Pull:
        """A pull request by somebody else, from a branch that exists."""
        repo = self.repos[name]
        return repo.open_pull(title, None, head, repo.default_branch, False, user)

    def add_issue(self, name: str, title: str, body: str | None = None, user: str = "maintainer") -> Issue:
        repo = self.repos[name]
        number = len(repo.numbered) + 1
        repo.issues.append(Issue(number, f"{repo.url}/issues/{number}", title, body, user))
        return repo.issues[-1]

    def close(self, pull: Pull) -> None:
        pull.sha, pull.closed_at = self._head(pull), now()

    def merge(self, pull: Pull) -> None:
        """Really merge into the base branch. If that has moved since, this needs git 2.38."""
        repo, head = self.repos[pull.repo], self._head(pull)
        base, moved = repo.branches()[pull.base], repo.commits_between(pull.head, pull.base)
        tree = git(repo.git_dir, "merge-tree", "--write-tree", base, head) if moved else f"{head}^{{tree}}"
        merged = git(repo.git_dir, "commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge #{pull.number}")
        git(repo.git_dir, "update-ref", f"refs/heads/{pull.base}", merged)
        pull.merged, pull.draft = True, False
        self.close(pull)

    def add_comment(self, pull: Pull, body: str, user: str = "maintainer") -> Json:
        return self.repos[pull.repo].remark(pull, pull.comments, user, body)

    def add_review(self, pull: Pull, state: str, body: str = "", user: str = "maintainer") -> Json:
        """`state` is APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED."""
        fields = {"state": state, "commit_id": self._head(pull), "submitted_at": now()}
        review = self.repos[pull.repo].remark(pull, pull.reviews, user, body, **fields)
        del review["created_at"], review["updated_at"]
        return review

    def add_review_comment(
        self, pull: Pull, body: str, path: str, line: int = 1, user: str = "maintainer", **extra: object
    ) -> Json:
        fields = {"path": path, "line": line, "commit_id": self._head(pull), **extra}
        return self.repos[pull.repo].remark(pull, pull.review_comments, user, body, **fields)

    def add_check_run(self, pull: Pull, name: str, conclusion: str | None, log: str | None = None) -> Json:
        """An Actions job on the present head, in place of any of that name. With no conclusion it is still running."""
        repo, sha = self.repos[pull.repo], self._head(pull)
        job = next(repo.ids)
        url = f"{repo.url}/actions/runs/1/job/{job}"
        repo.check_runs[sha, name] = {
            "id": job,
            "name": name,
            "head_sha": sha,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "html_url": url,
            "details_url": url,
            "app": {"slug": "github-actions"},
            "output": {"title": None, "summary": None, "text": None},
        }
        if log is not None:
            repo.logs[str(job)] = log
        return repo.check_runs[sha, name]

    def add_status(self, pull: Pull, context: str, state: str, description: str | None = None) -> None:
        repo = self.repos[pull.repo]
        status = {"id": next(repo.ids), "context": context, "state": state, "description": description}
        repo.statuses[self._head(pull), context] = status | {"target_url": None}

    def _head(self, pull: Pull) -> str:
        self.repos[pull.repo].follow_branches()
        return pull.sha
