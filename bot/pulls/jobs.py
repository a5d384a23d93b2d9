"""Choosing the next piece of work on a pull request: a conflict first, then reviews, then CI."""

import asyncio
from dataclasses import dataclass, field

from bot.config import Repo
from bot.errors import Unavailable
from bot.github.activity import Activity
from bot.github.checks import read_log
from bot.github.client import GitHub
from bot.github.remarks import Remark, can_write
from bot.parts import Parts
from bot.pulls.briefs import Briefs
from bot.pulls.failures import SAME_FAILURES, failure_mark, keeps_failing
from bot.pulls.memory import Memory
from bot.runs.spec import RunSpec
from bot.workspace.mirror import Mirror

MOST_ATTEMPTS = 5
MOST_LOGS = 4
FORK = "It comes from a fork, where I cannot push or offer a change, so I only report on it."
EXHAUSTED = f"I have made {MOST_ATTEMPTS} attempts on it, which is my limit. From here on I only report."
STUCK = f"CI has failed the same way {SAME_FAILURES} times running, so I have stopped trying to fix that."
NOT_ALL_MINE = "It holds commits that are not mine, so I will not rebase it. Please resolve the conflict."


@dataclass(frozen=True)
class Job:
    spec: RunSpec
    remarks: list[Remark] = field(default_factory=list)  # those that wait for its reply


@dataclass(frozen=True)
class GivingUp:
    key: str  # a person hears it once
    reason: str


@dataclass
class Planner:
    """Notes in `memory` what it has dealt with."""

    parts: Parts
    github: GitHub
    repo: Repo
    activity: Activity
    memory: Memory
    first: RunSpec | None  # what the pull request was made for, if it is the bot's own

    async def next_job(self) -> Job | GivingUp | None:
        pull, handled = self.activity.pull, self.memory.handled
        conflict = [f"conflict/{pull.head}"] if self.first and pull.conflicts else []
        conflict = [key for key in conflict if key not in handled]
        remarks = await self._requests()
        broken = [f"ci/{pull.head}/{check.name}" for check in self.activity.ci.broken]
        broken = [key for key in broken if key not in handled]
        if not (keys := conflict or [remark.key for remark in remarks] or broken):
            return None
        if pull.from_fork or self.memory.attempts >= MOST_ATTEMPTS:
            handled += keys
            return GivingUp("fork", FORK) if pull.from_fork else GivingUp("exhausted", EXHAUSTED)

        mirror = await self.parts.benches.workspaces.mirror(self.repo)
        if await mirror.resolve(f"refs/heads/{pull.branch}") != pull.head:  # GitHub's API lags behind a push
            return None
        briefs = Briefs(self.parts, self.repo.name, self.activity, self.first)
        if conflict:
            job = await self._rebase(briefs, mirror)
        else:
            job = Job(briefs.answer_review(remarks), remarks) if remarks else await self._fix_ci(briefs)
        handled += keys
        self.memory.attempts += isinstance(job, Job)
        return job

    async def _requests(self) -> list[Remark]:
        """What people with write access have asked. Everything else is never looked at again."""
        fresh = [remark for remark in self.activity.remarks if remark.key not in self.memory.handled]
        asking = [remark for remark in fresh if self._asks(remark)]
        authors = {remark.author for remark in asking}
        writers = {author for author in authors if await can_write(self.github, self.activity.slug, author)}
        requests = [remark for remark in asking if remark.author in writers]
        self.memory.handled += [remark.key for remark in fresh if remark not in requests]
        return requests

    def _asks(self, remark: Remark) -> bool:
        if remark.by_bot or not remark.body or remark.verdict in ("APPROVED", "DISMISSED"):
            return False
        # On another's pull request, the discussion is with its author, and what was said of older commits is too.
        return bool(self.first) or remark.commit == self.activity.pull.head

    async def _rebase(self, briefs: Briefs, mirror: Mirror) -> Job | GivingUp:
        pull = self.activity.pull
        new_base = await mirror.resolve(f"refs/heads/{pull.base}")
        if not (old_base := await mirror.under_own_commits(pull.head, new_base)):
            return GivingUp("not-all-mine", NOT_ALL_MINE)
        if old_base == new_base:
            raise Unavailable("GitHub still reports a conflict that is gone.")
        return Job(briefs.rebase(old_base, await mirror.diff(old_base, pull.head), new_base))

    async def _fix_ci(self, briefs: Briefs) -> Job | GivingUp:
        checks = sorted(self.activity.ci.broken, key=lambda check: (not check.job, check.name))[:MOST_LOGS]
        logs = {check.name: await read_log(self.github, self.activity.slug, check) for check in checks}
        self.memory.failures.append(await asyncio.to_thread(failure_mark, logs))
        if keeps_failing(self.memory.failures):
            return GivingUp(f"stuck/{self.memory.failures[-1]}", STUCK)
        return Job(briefs.fix_ci(logs))
