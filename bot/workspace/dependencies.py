"""The dependencies that a project's files hold at one version, and those files with another version in them."""

import json
import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import BaseModel

from bot.errors import LoopbotError
from bot.workspace.detect import REQUIREMENTS
from bot.workspace.mirror import Mirror
from bot.workspace.projects import node_projects, python_projects

Index = Literal["pip", "npm"]

RELEASE = r"\d+(?:\.\d+)*(?:\.post\d+)?"  # no pre-release is upgraded from or to
PYTHON_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
NPM_NAME = re.compile(r"(?:@[a-z0-9][a-z0-9._-]*/)?[A-Za-z0-9][A-Za-z0-9._-]*")
NPM_RANGE = re.compile(r"[\^~]?(\d+\.\d+\.\d+)")
PIN = re.compile(
    rf"""(?m)(?:^[ \t]*|["'])(?P<name>{PYTHON_NAME})(?:\[[\w ,.-]*\])? *[=~]= *(?P<version>{RELEASE})(?=[\s"';]|$)"""
)
NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
# Only their own tools can rewrite these, and a manifest that left its lock file behind would break the project.
OTHER_LOCKS: Mapping[Index, tuple[str, ...]] = {
    "pip": ("poetry.lock", "pdm.lock", "Pipfile.lock"),
    "npm": ("yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"),
}
MANIFESTS = ("pyproject.toml", "requirements.in", "uv.lock", "package.json", *NPM_LOCKS)


class Dependency(BaseModel, frozen=True):
    index: Index
    folder: str
    name: str
    old: str


class Upgrade(Dependency, frozen=True):
    new: str

    @property
    def title(self) -> str:
        return f"Upgrade {self.name} from {self.old} to {self.new}" + f" in {self.folder}" * (self.folder != ".")

    @property
    def leap(self) -> int:
        """0 for a new major version, 1 for a minor one, and so on."""
        pairs = zip_longest(Version(self.old).release, Version(self.new).release, fillvalue=0)
        return next((place for place, (old, new) in enumerate(pairs) if old != new), 9)


@dataclass(frozen=True)
class Manifests:
    """Of one folder."""

    folder: str
    texts: dict[str, str]
    foreign: dict[Index, str]  # the file that keeps an index's dependencies out of reach

    @classmethod
    async def read(cls, mirror: Mirror, commit: str, folder: str, files: Collection[str]) -> "Manifests":
        prefix = "" if folder == "." else f"{folder}/"
        own = {path.removeprefix(prefix) for path in files if path.startswith(prefix)}
        texts = {
            name: (await mirror.read(commit, prefix + name) or b"").decode(errors="surrogateescape")
            for name in sorted(own)
            if name in MANIFESTS or REQUIREMENTS.fullmatch(name)
        }
        foreign = {index: name for index, names in OTHER_LOCKS.items() for name in names if name in own}
        if hashed := [name for name, text in texts.items() if name.endswith(".txt") and "--hash=" in text]:
            foreign["pip"] = hashed[0]
        if folder != "." and not own & set(NPM_LOCKS) and "package.json" in own:  # a member of a workspace
            for name in set(files) & {*NPM_LOCKS, *OTHER_LOCKS["npm"]}:
                foreign.setdefault("npm", posixpath.relpath(name, folder))
        return cls(folder, texts, foreign)

    def dependencies(self) -> list[Dependency]:
        finders: dict[Index, Iterator[tuple[str, str]]] = {"pip": self._python(), "npm": self._node()}
        try:
            return [
                Dependency(index=index, folder=self.folder, name=name, old=version)
                for index, found in finders.items()
                if index not in self.foreign
                for name, version in dict(found).items()
                if re.fullmatch(RELEASE, version)
            ]
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise LoopbotError(f"A manifest or lock file in {self.folder} cannot be read: {error}.") from None

    def with_version(self, upgrade: Upgrade) -> dict[str, bytes]:
        """The manifests that change, by path. All else in them stays as it was written."""

        def repin(pin: re.Match[str]) -> str:
            ours = canonicalize_name(pin["name"]) == upgrade.name and pin["version"] == upgrade.old
            return pin[0].removesuffix(upgrade.old) + upgrade.new if ours else pin[0]

        if upgrade.index == "pip":
            changed = {name: PIN.sub(repin, text) for name, text in self._pinning.items()}
        else:
            entry = rf'("{re.escape(upgrade.name)}"\s*:\s*"[\^~]?)\d+\.\d+\.\d+"'
            sections = r'"(?:d|devD)ependencies"\s*:\s*\{[^}]*'
            text = self.texts.get("package.json", "")
            changed = {"package.json": re.sub(sections, lambda at: re.sub(entry, rf'\g<1>{upgrade.new}"', at[0]), text)}
        return {
            self.path(name): text.encode(errors="surrogateescape")
            for name, text in changed.items()
            if text != self.texts.get(name, "")
        }

    def lock(self, index: Index) -> str | None:
        return next((name for name in (("uv.lock",) if index == "pip" else NPM_LOCKS) if name in self.texts), None)

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    @property
    def _pinning(self) -> dict[str, str]:
        return {name: text for name, text in self.texts.items() if name.endswith((".txt", ".in", ".toml"))}

    def _python(self) -> Iterator[tuple[str, str]]:
        if "uv.lock" in self.texts:
            yield from _direct_in_uv_lock(tomllib.loads(self.texts["uv.lock"]).get("package", []))
            return
        # A compiled file also pins what the dependencies need, which cannot move by itself.
        direct = re.findall(rf"(?m)^{PYTHON_NAME}", self.texts.get("requirements.in", ""))
        for file, text in self._pinning.items():
            for pin in PIN.finditer(re.sub(r"(?m)(^|\s)#.*", "", text)):
                name = canonicalize_name(pin["name"])
                if file != "requirements.txt" or not direct or name in map(canonicalize_name, direct):
                    yield name, pin["version"]

    def _node(self) -> Iterator[tuple[str, str]]:
        package, lock = (
            json.loads(self.texts.get(name or "", "{}").removeprefix("\ufeff"))
            for name in ("package.json", self.lock("npm"))
        )
        for name, wanted in (package.get("devDependencies", {}) | package.get("dependencies", {})).items():
            if NPM_NAME.fullmatch(name) and (lowest := NPM_RANGE.fullmatch(wanted)):
                yield name, lock.get("packages", {}).get(f"node_modules/{name}", {}).get("version", lowest[1])


async def read_projects(mirror: Mirror, commit: str) -> list[Manifests]:
    files = await mirror.files(commit)
    folders = dict.fromkeys([".", *python_projects(files), *node_projects(files)])
    return [await Manifests.read(mirror, commit, folder, files) for folder in folders]


def _direct_in_uv_lock(packages: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    wanted = {
        dependency["name"]
        for package in packages
        if package["source"].keys() & {"editable", "virtual"}
        for group in (
            package.get("dependencies", []),
            *package.get("optional-dependencies", {}).values(),
            *package.get("dev-dependencies", {}).values(),
        )
        for dependency in group
        if "version" not in dependency  # else it is locked at several
    }
    for package in packages:
        if package["name"] in wanted and "registry" in package["source"] and re.fullmatch(PYTHON_NAME, package["name"]):
            yield package["name"], package["version"]
