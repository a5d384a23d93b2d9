"""A work tree in a sandbox, as the agent and the checks use it. Nothing in it is trusted, or opened from outside."""

import asyncio
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from bot import limits
from bot.errors import LoopbotError
from bot.text import tail
from bot.workspace import protected
from bot.workspace.mirror import SHA, PatchRefused
from bot.workspace.sandbox import Sandbox
from bot.workspace.shell import Shell
from bot.workspace.tools import Tools
from bot.workspace.writes import Stamp, stamp_of

FILE_TOO_LARGE = 3


@dataclass(frozen=True)
class CommandResult:
    output: str
    exit_code: int
    problem: str | None


@dataclass(frozen=True)
class Snapshot:
    tree: str
    patch: bytes


class Checkout:
    def __init__(self, sandbox: Sandbox, tools: Tools, env: Mapping[str, str], commit: str) -> None:
        self.root = sandbox.root
        self.scratch = sandbox.scratch
        self._seconds = sandbox.config.command_seconds
        self._shell = Shell(sandbox, env)
        self._tools = tools
        self._commit = commit
        self._turn = asyncio.Lock()
        self._changes = sandbox.changes
        self._last: tuple[Stamp, Snapshot] | None = None

    async def run(self, command: str, *, timeout: float | None = None) -> CommandResult:
        """Run in the one persistent shell. After a problem, the next command gets a new shell and the same files."""
        async with self._turn:
            reply = await self._shell.run(command, self._seconds if timeout is None else timeout)
        return CommandResult(reply.text, reply.status, reply.problem)

    async def read(self, path: str, limit: int) -> bytes:
        async with self._turn:
            failure = f"{path} cannot be read"
            # The extra room is for a refusal's own words; a file's size is checked before it is read.
            return await self._tools.call(failure, "read_file", self._locate(path), str(limit), limit=limit + limits.KB)

    async def write(self, path: str, data: bytes) -> None:
        async with self._turn:
            await self._tools.call(f"{path} cannot be written", "write_file", self._locate(path), data)

    async def unpack(self, archive: bytes) -> None:
        """A tar archive, into the scratch folder."""
        async with self._turn:
            await self._tools.call("Files cannot be put in the sandbox", "unpack", self.scratch, archive)

    async def apply(self, patch: bytes) -> None:
        if patch.strip():
            async with self._turn:
                await self._tools.call("The patch does not apply", "own_git apply --whitespace=nowarn", patch)

    async def snapshot(self) -> Snapshot:
        """The work tree against the checkout's commit, without ignored files, litter and what setup left."""
        async with self._turn:
            stamp = stamp_of(self._changes) if self._changes else None
            if self._last and stamp == self._last[0]:
                return self._last[1]
            limit = limits.PATCH + limits.KB
            reply = await self._tools.attempt("snapshot", self._commit, str(protected.LARGEST_FILE), limit=limit)
        first_line, _, patch = reply.output.partition(b"\n")
        if reply.status == FILE_TOO_LARGE or len(patch) > limits.PATCH:
            raise PatchRefused(protected.TOO_LARGE)
        tree = first_line.decode(errors="replace")
        if reply.status or not SHA.fullmatch(tree):
            raise LoopbotError(f"The changes cannot be collected: {reply.problem or tail(reply.text, 500)}")
        snapshot = Snapshot(tree, patch)
        self._last = None if stamp is None else (stamp, snapshot)
        return snapshot

    def _locate(self, path: str) -> str:
        if "\0" in path:
            raise LoopbotError("A path cannot hold a NUL character.")
        return posixpath.join(self.root, path)
