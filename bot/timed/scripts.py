"""The commands that a person gave with --until, --if and --run. They run only in the sandbox."""

import contextlib
import os
import shlex
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from bot.config import Repo
from bot.errors import LoopbotError
from bot.parts import Parts
from bot.workspace import host
from bot.workspace.checkout import Checkout, CommandResult

CANNOT_RUN = (126, 127)
MAKE_EMPTY = """git init -q --bare --initial-branch=main "$0" && cd "$0" &&
git update-ref refs/heads/main "$(git -c user.name=Loopbot -c user.email=loopbot@localhost \
commit-tree -m Empty "$(git mktree)")" """


@dataclass(frozen=True)
class Scripts:
    checkout: Checkout
    data: str  # the path of what the source printed

    async def run(self, option: str, command: str) -> CommandResult:
        """A command that could not run has said neither yes nor no."""
        data = shlex.quote(self.data)
        result = await self.checkout.run(f"LOOPBOT_SOURCE={data} bash -c {shlex.quote(command)} <{data}")
        if result.problem or result.exit_code in CANNOT_RUN:
            raise LoopbotError(f"The command of {option} cannot run. {result.problem or host.tail(result.output, 500)}")
        return result


@contextlib.asynccontextmanager
async def open_scripts(parts: Parts, repo: str | None, data: str) -> AsyncIterator[Scripts]:
    """A fresh checkout of the repository's branch, or an empty one."""
    bench = await parts.benches.open(parts.config.repo(repo) if repo else await _empty(parts.settings.home))
    async with bench.environment.checkout(bench.base) as checkout:
        path = f"{checkout.scratch}/loopbot-source"
        await checkout.write(path, f"{data}\n".encode() if data else b"")
        yield Scripts(checkout, path)


async def _empty(home: Path) -> Repo:
    folder = home / "empty.git"
    async with host.lock(folder):
        if not (folder / "refs/heads/main").exists():
            made = await host.execute("sh", "-c", MAKE_EMPTY, folder, env={"GIT_CONFIG_GLOBAL": os.devnull})
            if made.status:
                raise LoopbotError(f"An empty checkout cannot be made in {home}. {host.tail(made.stderr, 300)}")
    return Repo(name="empty", url=str(folder), setup="true")
