"""The skills of one run: the operator's, the repository's, and the built-in browser."""

import asyncio
import io
import posixpath
import re
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

from bot import limits
from bot.errors import LoopbotError
from bot.prompts import BUILT_IN
from bot.skills.format import Skill, read_skill, slug
from bot.skills.names import BROWSER
from bot.skills.sources import Commit, Folder, Source

SHELF = "/tmp/skills"  # where the agent finds a skill's files
REPOSITORY_FOLDERS = (".claude/skills", ".agents/skills")
WEB_FILE = re.compile(r"\.(html?|s?css|less|[jt]sx|vue|svelte|astro|erb|ejs|hbs|jinja2?|twig|php|cshtml|heex)$")
MOST_FILES = 1000


@dataclass(frozen=True)
class Shelved:
    skill: Skill
    source: Source
    folder: str

    @property
    def name(self) -> str:
        return self.skill.terms.name

    @property
    def path(self) -> str:
        return f"{SHELF}/{self.name}/SKILL.md"

    async def files(self) -> dict[str, bytes]:
        paths, room, files = await self.source.files(self.folder), limits.DOWNLOAD, {}
        for path in paths[:MOST_FILES]:
            if room >= 0 and (data := await self.source.read(f"{self.folder}/{path}", room)) is not None:
                files["SKILL.md" if path == "skill.md" else path] = data
                room -= len(data)
        if room < 0 or len(paths) > MOST_FILES:
            most = f"{MOST_FILES:,} files or {limits.DOWNLOAD // limits.MB} MB"
            raise LoopbotError(f"The skill {self.name} has more than {most}. Make its folder smaller.")
        return files

    async def archive(self) -> bytes:
        """Its files as a tar archive, to be unpacked in a sandbox's scratch folder."""
        return await asyncio.to_thread(_tar, f"skills/{self.name}", await self.files())


@dataclass
class Library:
    """Of two skills with one name, the one that was added first stands."""

    skills: dict[str, Shelved] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)  # by path: what is wrong, with its line

    async def add_folder(self, folder: Path | None) -> None:
        if folder and not folder.expanduser().is_dir():
            self.broken[str(folder)] = "there is no such folder. Correct `skills` in loopbot.toml."
        elif folder:
            await self._add_all(Folder(folder.expanduser()), "")

    async def add_commit(self, commit: Commit) -> None:
        for folder in REPOSITORY_FOLDERS:
            await self._add_all(commit, folder)

    async def add_browser(self) -> None:
        self.skills.setdefault(BROWSER, await built_in(BROWSER))

    def named_in(self, text: str) -> list[Shelved]:
        return [shelved for name, shelved in self.skills.items() if names(text, name)]

    def broken_named_in(self, text: str) -> list[str]:
        named = (path for path in self.broken if names(text, slug(posixpath.basename(posixpath.dirname(path)))))
        return [f"{path}, {self.broken[path]}" for path in named]

    def reached_by(self, words: str) -> list[Shelved]:
        """The skills that a command or a path reaches for, on the shelf or by the repository's own copy."""
        return [
            shelved
            for name, shelved in self.skills.items()
            if re.search(rf"{SHELF}/{name}(?![\w-])", words)
            or (isinstance(shelved.source, Commit) and f"{shelved.folder}/SKILL.md" in words)
        ]

    async def _add_all(self, source: Source, parent: str) -> None:
        for name in await source.children(parent):
            folder = posixpath.join(parent, name)
            try:
                if shelved := await _load(source, folder):
                    self.skills.setdefault(shelved.name, shelved)
            except LoopbotError as error:
                self.broken[f"{folder}/SKILL.md"] = str(error)


async def built_in(name: str) -> Shelved:
    shelved = await _load(Folder(BUILT_IN), name)
    assert shelved
    return shelved


def has_pages(commit: Commit) -> bool:
    return any(map(WEB_FILE.search, commit.entries))


async def _load(source: Source, folder: str) -> Shelved | None:
    for name in ("SKILL.md", "skill.md"):
        if (data := await source.read(f"{folder}/{name}", limits.SKILL)) is not None:
            return Shelved(await asyncio.to_thread(read_skill, data, posixpath.basename(folder)), source, folder)
    return None


def names(text: str, name: str) -> bool:
    """A name such as "review" is also an ordinary word, so it counts only where it is marked as a name."""
    marked = rf"(?<!\S)[/$]{name}|`{name}`|{name}[\"'”’*]? skill|skill:? [\"'“‘*]?{name}"
    return bool(re.search(rf"(?i)(?<![\w/.-])(?:{name if '-' in name else '(?!)'}|{marked})(?![\w/-]|\.\w)", text))


def _tar(folder: str, files: dict[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for path, data in files.items():
            member = tarfile.TarInfo(f"{folder}/{path}")
            member.size, member.mode = len(data), 0o755
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()
