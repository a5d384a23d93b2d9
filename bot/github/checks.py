"""What CI says of a commit. GitHub has two systems for that, check runs and statuses, and both are read."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from bot.github.client import GitHub, GitHubRefused, NoAccess

GOOD = ("success", "neutral", "skipped")
BROKEN = ("failure", "error", "timed_out")  # unlike "cancelled" and the like, which no change to the code mends
LOG_CHARACTERS = 12_000
DECORATION = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;]*[A-Za-z]|[\r\0]", re.MULTILINE)


@dataclass(frozen=True)
class Check:
    key: str  # new for each time that it runs
    name: str
    result: str | None  # None until it is final
    url: str
    summary: str
    running: bool = False  # it will end by itself, unlike a status that may be pending for good
    job: int | None = None  # of GitHub Actions, which has a log

    @property
    def failed(self) -> bool:
        return self.result is not None and self.result not in GOOD


@dataclass(frozen=True)
class CI:
    checks: list[Check]
    unknown: bool = False  # the token may not read some of it

    @property
    def green(self) -> bool:
        """All that can be seen has passed."""
        return bool(self.checks) and all(check.result in GOOD for check in self.checks)

    @property
    def broken(self) -> list[Check]:
        """Empty while jobs are running, so that one fix covers all of a commit's failures."""
        busy = any(check.running for check in self.checks)
        return [] if busy else [check for check in self.checks if check.result in BROKEN]


async def read_ci(github: GitHub, slug: str, commit: str) -> CI:
    checks, unknown = list[Check](), False
    for path, key, read in (("check-runs", "check_runs", _from_run), ("status", "statuses", _from_status)):
        try:
            checks += map(read, await github.items(f"/repos/{slug}/commits/{commit}/{path}", key))
        except NoAccess as error:
            if error.status != 403:
                raise
            unknown = True
    return CI(checks, unknown)


async def read_log(github: GitHub, slug: str, check: Check) -> str:
    """The part that leads up to the failure. Without a log, what the check says of itself."""
    if check.job:
        try:
            log = await github.download(f"/repos/{slug}/actions/jobs/{check.job}/logs")
        except GitHubRefused:
            pass
        else:
            return await asyncio.to_thread(_before_the_error, log)
    return check.summary[:LOG_CHARACTERS]


def _before_the_error(log: bytes) -> str:
    """A job's log ends with its clean-up, which says nothing."""
    error = log.rfind(b"##[error]")
    end = log.find(b"\n", error) if error >= 0 else -1
    tail = (log[:end] if end >= 0 else log)[-4 * LOG_CHARACTERS :]
    return DECORATION.sub("", tail.decode(errors="replace"))[-LOG_CHARACTERS:]


def _from_run(run: dict[str, Any]) -> Check:
    output = run.get("output") or {}
    return Check(
        key=f"check/{run['id']}",
        name=run["name"],
        result=run.get("conclusion") if run["status"] == "completed" else None,
        url=run.get("html_url") or "",
        summary="\n".join(filter(None, (output.get(part) for part in ("title", "summary", "text")))),
        running=run["status"] in ("queued", "in_progress"),
        job=run["id"] if (run.get("app") or {}).get("slug") == "github-actions" else None,
    )


def _from_status(status: dict[str, Any]) -> Check:
    return Check(
        key=f"status/{status['id']}",
        name=status["context"],
        result=None if status["state"] == "pending" else status["state"],
        url=status.get("target_url") or "",
        summary=status.get("description") or "",
    )
