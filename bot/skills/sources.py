"""Where skills are read from: a folder on the host, or a commit in the trusted mirror. Never a checkout."""

import asyncio
import glob
import os
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from bot.errors import LoopbotError
from bot.workspace.mirror import SYMLINK, Mirror

MOST_LINKS = 8


class Source(Protocol):
    async def children(self, folder: str) -> list[str]:
        """The names in a folder, which may be missing."""

    async def files(self, folder: str) -> list[str]:
        """The paths below a folder, relative to it."""

    async def read(self, path: str, limit: int) -> bytes | None:
        """None if there is no such file. Of one that is too large, a byte more than the limit."""


@dataclass(frozen=True)
class Folder:
    root: Path

    async def children(self, folder: str) -> list[str]:
        return await self._glob(folder, "*")

    async def files(self, folder: str) -> list[str]:
        return await self._glob(folder, "**")

    async def read(self, path: str, limit: int) -> bytes | None:
        def head() -> bytes | None:
            if not (self.root / path).is_file():
                return None
            with (self.root / path).open("rb") as file:
                return file.read(limit + 1)

        try:
            return await asyncio.to_thread(head)
        except OSError as error:
            raise LoopbotError(f"it cannot be read ({error.strerror}).") from None

    async def _glob(self, folder: str, pattern: str) -> list[str]:
        # Unlike Path.glob, this follows linked folders and leaves out hidden files such as .env.
        return sorted(await asyncio.to_thread(glob.glob, pattern, root_dir=self.root / folder, recursive=True))


@dataclass(frozen=True)
class Commit:
    mirror: Mirror
    sha: str
    entries: dict[str, str]

    @classmethod
    async def of(cls, mirror: Mirror, sha: str) -> Self:
        return cls(mirror, sha, await mirror.entries(sha))

    async def children(self, folder: str) -> list[str]:
        return sorted({path.partition("/")[0] for path in await self.files(folder)})

    async def files(self, folder: str) -> list[str]:
        prefix = f"{await self._resolve(folder)}/"
        return [path.removeprefix(prefix) for path in self.entries if path.startswith(prefix)]

    async def read(self, path: str, limit: int) -> bytes | None:
        path = await self._resolve(path)
        data = await self.mirror.read(self.sha, path) if path in self.entries else None
        return data and data[: limit + 1]

    async def _resolve(self, path: str) -> str:
        """Links are followed within the commit, so one that leads out of it finds nothing."""
        for _ in range(MOST_LINKS):
            parts = path.split("/")
            prefixes = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
            if not (link := next((p for p in prefixes if self.entries.get(p, "").startswith(SYMLINK)), None)):
                return path
            target = os.fsdecode(await self.mirror.read(self.sha, link) or b"")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(link), target) + path.removeprefix(link))
        return ""
