"""The way in: mirrors, environments and sandboxes under one home folder, which several processes may share."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import Timeout

from bot.config import Repo, SandboxConfig
from bot.errors import LoopbotError
from bot.tasks import despite_cancellation
from bot.text import tail
from bot.values import DAY
from bot.workspace import host
from bot.workspace.bubblewrap import Bubblewrap, explain_failure
from bot.workspace.credentials import setup_variables
from bot.workspace.environment import RECORD, Environment
from bot.workspace.install import Online, open_online
from bot.workspace.mirror import Mirror
from bot.workspace.recipe import Recipe, digest
from bot.workspace.remote import Remote
from bot.workspace.sandbox import PLACES, Sandboxes
from bot.workspace.shell import Shell
from bot.workspace.toolchain import Toolchain, find_chromium, with_defaults

log = logging.getLogger(__name__)

ENVIRONMENT_DAYS = 14
DRAFT_DAYS = 30


class Workspaces:
    def __init__(
        self,
        home: Path,
        config: SandboxConfig,
        *,
        github_token: str | None = None,
        github_hosts: Collection[str] = (),
        variables: Mapping[str, str] = {},
    ) -> None:
        """`variables` is the bot's environment with .env. Git may send the token to `github_hosts` only."""
        self._home = home.expanduser().resolve()
        self._config = config
        self._token = github_token
        self._hosts = github_hosts
        self._variables = with_defaults(variables)
        self.chromium = find_chromium(config.chromium, self._variables["PATH"])
        self._tested: Sandboxes | None = None
        self._testing = asyncio.Lock()

    async def self_test(self) -> None:
        """Run a real command in a real sandbox, or raise with the remedy."""
        await self._sandboxes()

    async def mirror(self, repo: Repo) -> Mirror:
        """Create the repository's mirror, or fetch what is new."""
        remote = Remote(repo.url, self._variables, self._token, self._hosts)
        mirror = Mirror(self._folder("mirrors") / digest(remote.url), remote, repo.branch)
        await mirror.update()
        return mirror

    async def environment(self, repo: Repo, mirror: Mirror, commit: str, *, bumped: bool = False) -> Environment:
        """Setup may run here, with the network and credentials: `commit` must not be a model's or a stranger's."""
        recipe = await self._recipe(repo, mirror, commit)
        # A script's commit does not stay in the mirror, so what is built on it must not serve the branch later.
        folder = self._folder("environments") / (digest([recipe.key, commit]) if bumped else recipe.key)
        return await Environment.obtain(recipe, commit, await self._sandboxes(), folder, self._variables)

    @asynccontextmanager
    async def online(self, repo: Repo, mirror: Mirror, commit: str) -> AsyncIterator[Online]:
        """For Loopbot's own scripts, under the same rule. Nothing is kept."""
        recipe, folder = await self._recipe(repo, mirror, commit), self._folder("checkouts") / secrets.token_hex(8)
        async with host.lock(folder):
            try:
                async with open_online(recipe, commit, folder, await self._sandboxes(), self._variables) as online:
                    yield online
            finally:
                await despite_cancellation(host.remove(folder))
                host.lock_file(folder).unlink(missing_ok=True)

    async def _recipe(self, repo: Repo, mirror: Mirror, commit: str) -> Recipe:
        sandboxes = await self._sandboxes()
        setup_variables(repo, self._variables)
        toolchain = await Toolchain.find(self._config.python, self._variables["PATH"], self.chromium)
        mounts = toolchain.mounts_for(repo, self._home) if sandboxes.bwrap else []
        return await Recipe.at(commit, repo, mirror, toolchain, mounts, confined=bool(sandboxes.bwrap))

    async def tidy(self) -> None:
        """Remove the checkouts of dead processes, unused environments, and old commits that were never fetched."""
        for folder in self._unique(self._folder("checkouts")):
            with suppress(Timeout):
                async with host.lock(folder, wait=False):
                    await host.remove(folder)
                    host.lock_file(folder).unlink(missing_ok=True)
        oldest = time.time() - ENVIRONMENT_DAYS * DAY
        for folder in self._unique(self._folder("environments")):
            with suppress(Timeout):
                async with host.lock(folder, wait=False):
                    if not (folder / RECORD).exists() or folder.stat().st_mtime < oldest:
                        (folder / RECORD).unlink(missing_ok=True)
                        await host.remove(folder)
                        host.lock_file(folder).unlink(missing_ok=True)
        for drafts in self._folder("mirrors").glob("*/drafts"):
            await host.execute(
                "find", drafts, "-type", "f", "!", "-name", "alternates", "-mtime", f"+{DRAFT_DAYS}", "-delete"
            )

    @staticmethod
    def _unique(parent: Path) -> set[Path]:
        """The folders in `parent`, with those of which only the lock is left."""
        return {path.with_suffix("") for path in parent.iterdir()}

    def _folder(self, name: str) -> Path:
        try:
            self._home.mkdir(parents=True, exist_ok=True)
            self._home.chmod(0o700)
            (self._home / name).mkdir(exist_ok=True)
        except OSError as error:
            raise LoopbotError(
                f"{self._home} cannot be used: {error.strerror}. Set LOOPBOT_HOME to a folder of your own."
            ) from None
        return self._home / name

    async def _sandboxes(self) -> Sandboxes:
        async with self._testing:
            self._tested = self._tested or await self._find_sandboxes()
            return self._tested

    async def _find_sandboxes(self) -> Sandboxes:
        bwrap = None if self._config.unsandboxed else await Bubblewrap.find(self._variables["PATH"])
        copying = Sandboxes(self._folder("checkouts"), self._config, bwrap, overlay=False)
        if bwrap and "--overlay" in bwrap.options:
            try:
                return await self._try(replace(copying, overlay=True))
            except LoopbotError as error:
                log.debug("No overlays here, so checkouts will be copies: %s", error)
        return await self._try(copying)

    async def _try(self, sandboxes: Sandboxes) -> Sandboxes:
        with TemporaryDirectory(dir=self._home) as layers:
            for name in PLACES:
                sandboxes.writable_folder(Path(layers, name))
            sandboxes.writable_folder(Path(layers, "tree/old"))
            async with sandboxes.open(Path(layers)) as sandbox:
                # Replacing a folder needs extended attributes, which overlays lack on some file systems.
                reply = await Shell(sandbox, {}).run("rmdir old && mkdir old && git --version", seconds=60)
        if reply.status or reply.problem:
            raise LoopbotError(explain_failure(reply.problem or tail(reply.text, 500)))
        return sandboxes
