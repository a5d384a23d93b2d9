"""All that decides what an environment holds."""

import asyncio
import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from bot.config import Repo
from bot.text import fingerprint
from bot.workspace.detect import detect_setup
from bot.workspace.mirror import Mirror
from bot.workspace.sandbox import Sandbox
from bot.workspace.shell import Shell
from bot.workspace.toolchain import Toolchain

MANIFEST = re.compile(
    r"""(^|/)( pyproject\.toml | setup\.(py|cfg) | Pipfile | [^/]*(requirements|constraints)[^/]*\.(txt|in)
    | requirements/[^/]* | package(-lock)?\.json | npm-shrinkwrap\.json | pnpm-(lock|workspace)\.yaml | [^/]*\.lock
    | \.npmrc | \.yarnrc(\.yml)? | uv\.toml | go\.(mod|sum) | Cargo\.toml | Gemfile | composer\.json | pom\.xml
    | [^/]*\.gradle(\.kts)? | \.gitmodules )$""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Recipe:
    repo: Repo
    mirror: Mirror
    toolchain: Toolchain
    mounts: list[Path]
    setup: str
    key: str

    @classmethod
    async def at(
        cls, commit: str, repo: Repo, mirror: Mirror, toolchain: Toolchain, mounts: list[Path], confined: bool
    ) -> "Recipe":
        entries = await mirror.entries(commit)
        setup = await detect_setup(repo, mirror, commit, entries) if repo.setup is None else repo.setup
        facts = [
            *(mirror.url, setup, repo.setup_env, repo.env, repo.services, confined),
            *(toolchain.python, toolchain.versions, mounts),
            [folder.stat().st_mtime_ns for mount in repo.mounts for folder in mount.glob("lib/python*/site-packages")],
            await asyncio.to_thread(_inputs, setup, entries),
        ]
        return cls(repo, mirror, toolchain, mounts, setup, digest(facts))

    def shell(self, sandbox: Sandbox, extra: Mapping[str, str] = {}) -> Shell:
        """A shell for the setup command, with the functions of setup.sh."""
        functions = files("bot.workspace").joinpath("setup.sh").read_text()
        return Shell(sandbox, {**self.toolchain.variables(self.repo, sandbox), **extra}, prelude=functions)


def digest(facts: object) -> str:
    return fingerprint(json.dumps(facts, default=str, sort_keys=True), 20)


def _inputs(setup: str, entries: Mapping[str, str]) -> dict[str, str]:
    """Manifests, lock files, and any file that the command names, such as its script."""
    named = {posixpath.basename(word) for word in re.findall(r"[\w./-]+", setup)}
    named |= {"Makefile"} if "make" in named else set()
    return {path: entry for path, entry in entries.items() if path.rpartition("/")[2] in named or MANIFEST.search(path)}
