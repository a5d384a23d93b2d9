"""Real repositories, sandboxes and baselines, each made once and shared."""

import asyncio
import hashlib
from dataclasses import replace

from bot.config import Repo, SandboxConfig
from bot.verify.bench import Bench
from bot.verify.prover import Prover
from bot.workspace.workspaces import Workspaces
from tests.repos import make_repo, offline_python


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.workspaces = Workspaces(folder / "home", SandboxConfig(processes=128))
        self.benches = {}

    async def bench(self, files, seconds=120, **settings):
        """`settings` are those of a repository in loopbot.toml."""
        key = hashlib.sha256(repr((files, settings)).encode()).hexdigest()[:12]
        if key not in self.benches:
            base = make_repo(self.folder / key, files)
            repo = Repo(name="sample", url=str(self.folder / key), **(offline_python() | settings))
            mirror = await self.workspaces.mirror(repo)
            environment = await self.workspaces.environment(repo, mirror, base)
            self.benches[key] = Bench(repo, mirror, environment, base, None, self.folder / "baselines", seconds)
        return replace(self.benches[key], slots=asyncio.Semaphore(2), suite_seconds=seconds)

    async def prove(self, files, change, **settings):
        bench = await self.bench(files, **settings)
        return await Prover(bench).prove(await patched(bench, change))


async def patched(bench, change):
    """The base with these files written, or deleted where the text is None."""
    write = {path: text.encode() for path, text in change.items() if text is not None}
    if deleted := change.keys() - write.keys():
        empty = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"  # git's tree with nothing in it
        return await bench.mirror.compose(bench.base, take=dict.fromkeys(deleted, empty), write=write)
    return await bench.mirror.compose(bench.base, take={}, write=write)
