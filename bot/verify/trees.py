"""Commits and patches as text, read from the trusted mirror."""

import json
import posixpath
from dataclasses import dataclass, field
from typing import Any, Self

from bot import limits
from bot.text import fingerprint
from bot.workspace.mirror import SYMLINK, Mirror


def inside(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def parent(path: str) -> str:
    return posixpath.dirname(path) or "."


def json_object(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _decode(data: bytes | None) -> str:
    if data and b"\0" in data[:8000] and len(data) > limits.PATCH:
        return fingerprint(data)  # all that matters of a large binary file is whether it changed
    return (data or b"").decode("utf-8-sig", "backslashreplace")


@dataclass(frozen=True)
class Tree:
    mirror: Mirror
    commit: str
    files: frozenset[str]
    _texts: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def of(cls, mirror: Mirror, commit: str) -> Self:
        return cls(mirror, commit, frozenset(await mirror.files(commit)))

    async def files_at(self, commit: str) -> frozenset[str]:
        """Cheaper than listing a large tree again."""
        changes = await self.mirror.changes(self.commit, commit)
        return self.files ^ {change.path for change in changes if change.status != "modified"}

    async def text(self, path: str) -> str:
        """Empty when there is no such file."""
        if path in self.files and path not in self._texts:
            self._texts[path] = _decode(await self.mirror.read(self.commit, path))
        return self._texts.get(path, "")

    async def scripts(self, folder: str) -> dict[str, str]:
        """The scripts of a folder's package.json."""
        scripts = json_object(await self.text(inside(folder, "package.json"))).get("scripts")
        return {name: str(text) for name, text in scripts.items()} if isinstance(scripts, dict) else {}

    async def patch(self, head: str) -> list["File"]:
        files = []
        for change in await self.mirror.changes(self.commit, head):
            after = "" if change.status == "deleted" else _decode(await self.mirror.read(head, change.path))
            files.append(File(change.path, change.status, await self.text(change.path), after, change.mode == SYMLINK))
        return files


@dataclass(frozen=True)
class File:
    """One file of a patch."""

    path: str
    status: str
    before: str
    after: str
    link: bool = False

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def new_lines(self) -> dict[int, str]:
        """By index, the lines that the base's version has nowhere."""
        old = set(self.before.splitlines())
        return {index: line for index, line in enumerate(self.after.splitlines()) if line not in old}
