"""Gets a repository ready for work: sandbox, mirror, base commit and environment."""

import asyncio
from pathlib import Path

from bot.config import Config, Repo
from bot.verify.bench import Bench
from bot.workspace.workspaces import Workspaces


class Benches:
    def __init__(self, workspaces: Workspaces, config: Config, home: Path) -> None:
        self.workspaces = workspaces
        self._slots = asyncio.Semaphore(config.caps.suites_at_once)
        self._cache = home / "baselines"
        self._suite_seconds = config.sandbox.suite_seconds

    async def open(self, repo: Repo, base: str | None = None, *, trusted: bool = True) -> Bench:
        """With no base, the tip of the repository's branch.

        `setup` has the network, so a base that is not trusted gets that branch's environment.
        """
        await self.workspaces.self_test()
        mirror = await self.workspaces.mirror(repo)
        commit = await mirror.resolve(base)
        environment = await self.workspaces.environment(repo, mirror, commit if trusted else await mirror.resolve())
        return Bench(repo, mirror, environment, commit, self._slots, self._cache, self._suite_seconds)
