"""What setup left, kept for reuse, and the checkouts that start from it."""

import copy
import logging
import os
import re
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from pydantic import BaseModel

from bot.tasks import despite_cancellation
from bot.workspace import host
from bot.workspace.checkout import Checkout
from bot.workspace.install import install
from bot.workspace.recipe import Recipe, digest
from bot.workspace.sandbox import Sandbox, Sandboxes
from bot.workspace.services import start_services
from bot.workspace.tools import Tools, ignore_file

log = logging.getLogger(__name__)

RECORD = "record.json"
NATIVE_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f|f90)$")


class Record(BaseModel):
    """Written last, so a folder without one is a build that did not finish."""

    commit: str
    built: list[str]
    builds_offline: bool = False


class Environment:
    def __init__(self, recipe: Recipe, sandboxes: Sandboxes, folder: Path, record: Record) -> None:
        self.key = folder.name
        self._recipe = recipe
        self._sandboxes = sandboxes
        self._folder = folder
        self._record = record
        self._archive = b""
        self._others: dict[str, Environment] = {}  # by the commit that they are for

    @classmethod
    async def obtain(
        cls, recipe: Recipe, commit: str, sandboxes: Sandboxes, folder: Path, variables: Mapping[str, str]
    ) -> "Environment":
        """The one in `folder`, which is built first if need be."""
        async with host.lock(folder):
            if not (folder / RECORD).exists():
                await cls._build(recipe, commit, sandboxes, folder, variables)
            os.utime(folder)
            record = Record.model_validate_json((folder / RECORD).read_bytes())
        environment = cls(recipe, sandboxes, folder, record)
        if environment._is_stale(commit) and (not record.builds_offline or await environment._needs_compiler(commit)):
            own_folder = folder.with_name(digest([recipe.key, commit]))
            return await cls.obtain(recipe, commit, sandboxes, own_folder, variables)
        return environment

    @classmethod
    async def _build(
        cls, recipe: Recipe, commit: str, sandboxes: Sandboxes, folder: Path, variables: Mapping[str, str]
    ) -> None:
        await host.remove(folder)
        try:
            record = Record(commit=commit, built=await install(recipe, commit, folder, sandboxes, variables))
            if record.built:
                trial = cls(recipe, sandboxes, folder, record)
                async with trial._open(commit) as (sandbox, _):
                    record.builds_offline = await trial._build_again(sandbox)
            draft = folder / f"{RECORD}.new"
            draft.write_text(record.model_dump_json())
            draft.replace(folder / RECORD)
        except BaseException:
            await despite_cancellation(host.remove(folder))
            raise

    def bringing(self, archive: bytes) -> "Environment":
        """The same, with this tar archive unpacked in the scratch folder of each checkout."""
        environment = copy.copy(self)
        environment._archive = archive
        return environment

    def since(self, base: str, old: "Environment") -> "Environment":
        """The same, but `base` keeps its old packages, and so its baseline."""
        environment = copy.copy(self)
        environment.key, environment._others = old.key, {base: old}
        return environment

    def checkout(self, commit: str, *, for_edits: bool = True) -> AbstractAsyncContextManager[Checkout]:
        """A fresh sandbox at `commit`, with its services running. Leaving ends every process and deletes the files.

        Only one that is `for_edits` can tell what was changed in it, which costs a walk of the whole tree.
        """
        return self._others.get(commit, self)._checkout(commit, for_edits)

    @asynccontextmanager
    async def _checkout(self, commit: str, for_edits: bool) -> AsyncIterator[Checkout]:
        os.utime(self._folder)
        async with self._open(commit) as (sandbox, tools):
            if self._is_stale(commit):
                await self._refresh_built_files(commit, sandbox, tools)
            env = self._recipe.toolchain.variables(self._recipe.repo, sandbox)
            await start_services(self._recipe.repo, sandbox, env)
            if for_edits:
                await tools.call("The checkout cannot be prepared", "mark_start", ignore_file())
            checkout = Checkout(sandbox, tools, env, commit)
            if self._archive:
                await checkout.unpack(self._archive)
            yield checkout

    @asynccontextmanager
    async def _open(self, commit: str) -> AsyncIterator[tuple[Sandbox, Tools]]:
        mirror, origin = self._recipe.mirror, self._record.commit
        pack = await mirror.pack(origin, commit)
        async with self._sandboxes.open(self._folder, mirror.objects, self._recipe.mounts) as sandbox:
            tools, failure = Tools(sandbox), f"{commit[:12]} cannot be checked out"
            await tools.call(failure, "move_tree", origin, commit, pack)
            if sandbox.config.unsandboxed:
                await tools.call(failure, "relocate", str(self._folder), str(Path(sandbox.root).parent))
            yield sandbox, tools

    def _is_stale(self, commit: str) -> bool:
        return bool(self._record.built) and commit != self._record.commit

    async def _needs_compiler(self, commit: str) -> bool:
        """Extension modules are compiled by an install, which cannot be repeated offline."""
        changes = await self._recipe.mirror.changes(self._record.commit, commit)
        return any(NATIVE_SOURCE.search(change.path) for change in changes)

    async def _refresh_built_files(self, commit: str, sandbox: Sandbox, tools: Tools) -> None:
        """Tests must not run what was built from older code. What cannot be built again goes, so they fail aloud."""
        record, name = self._record, self._recipe.repo.name
        if await self._needs_compiler(commit):
            await tools.call("Old binaries cannot be removed", "remove_built", "*.so", *record.built)
        if not record.builds_offline:
            log.warning("%s: setup made %s, which cannot be made again offline", name, ", ".join(record.built[:5]))
        elif not await self._build_again(sandbox):
            log.warning("%s: the build steps of setup fail at %s, so their older output is removed", name, commit[:12])
            await tools.call("Old build output cannot be removed", "remove_built", "*", *record.built)

    async def _build_again(self, sandbox: Sandbox) -> bool:
        shell = self._recipe.shell(sandbox)
        command = f"skip_installs; bash -ec {shlex.quote(self._recipe.setup)}"
        reply = await shell.run(command, sandbox.config.setup_seconds)
        await shell.kill()
        return not (reply.status or reply.problem)
