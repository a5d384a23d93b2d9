"""A repository and a home for one test."""

import asyncio
import secrets
from contextlib import asynccontextmanager

from aiohttp import web

from bot.config import Repo, SandboxConfig
from bot.workspace.workspaces import Workspaces
from tests.processes import command_lines
from tests.repos import make_repo

FILES = {"app.py": "VALUE = 1\n", "docs/notes.txt": "notes\n"}


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.source = folder / "source"
        self.configure()

    def configure(self, variables=None, **settings):
        # An empty HOME keeps the developer's own git, pip and npm settings out.
        variables = {"HOME": str(self.folder / "operator"), **(variables or {})}
        self.workspaces = Workspaces(self.home, SandboxConfig(**settings), variables=variables)

    async def mirror(self, files=FILES, **settings):
        if not self.source.exists():
            self.base = make_repo(self.source, files)
        self.repo = Repo(**{"name": "shop", "url": str(self.source), "setup": "true", **settings})
        return await self.workspaces.mirror(self.repo)

    async def environment(self, files=FILES, **settings):
        mirror = await self.mirror(files, **settings)
        return await self.workspaces.environment(self.repo, mirror, await mirror.resolve())

    @asynccontextmanager
    async def checkout(self, files=FILES, **settings):
        environment = await self.environment(files, **settings)
        async with environment.checkout(self.base) as checkout:
            yield checkout

    def leftovers(self):
        return list((self.home / "checkouts").iterdir())


async def output(checkout, command):
    result = await checkout.run(command)
    assert (result.exit_code, result.problem) == (0, None), result.output
    return result.output.strip()


def unique_sleep():
    """A command that no other test's process has."""
    return f"sleep 600.{secrets.randbelow(10**9):09}"


def running(command):
    return sum(arguments == command.split() for arguments in command_lines().values())


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def serving(handler):
    """A server on loopback. Yields its host:port."""
    runner = web.ServerRunner(web.Server(handler))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
