"""The host's Python and Node, and the operator's mounts: what a sandbox sees besides /usr."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.config import Repo
from bot.errors import UsageError
from bot.text import tail
from bot.workspace.host import SYSTEM_PATH, execute
from bot.workspace.sandbox import OWN, PLACES, Sandbox

ASK_PYTHON = "import sys; print(getattr(sys, '_base_executable', sys.executable)); print(sys.version)"
CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome"]
RESERVED = (*PLACES.values(), OWN, "/proc", "/dev", "/sys")


@dataclass(frozen=True)
class Toolchain:
    python: Path
    versions: str
    mounts: tuple[Path, ...]
    bins: tuple[Path, ...]
    chromium: Path | None

    @classmethod
    async def find(cls, python: Path | None, search_path: str, chromium: Path | None) -> "Toolchain":
        python, versions = await _ask(python) if python else (Path(sys.executable).resolve(), sys.version)
        if not python.is_relative_to(sys.base_prefix) and python.is_relative_to(sys.prefix):  # A venv made of copies.
            python, versions = await _ask(python)
        mounts, bins = [python.parent.parent], [python.parent]
        for name in ("node", "uv"):
            if found := shutil.which(name, path=search_path):
                program = Path(found).resolve()
                whole_prefix = (program.parent.parent / "include/node").is_dir()
                mounts.append(program.parent.parent if whole_prefix else program)
                bins.append(program.parent)
                versions += f" {program} {program.stat().st_size}"
        bins += sorted(Path("/usr/lib/postgresql").glob("[0-9]*/bin"), key=lambda path: float(path.parent.name))[-1:]
        if chromium:
            mounts.append(chromium.parent if any(chromium.parent.glob("*.pak")) else chromium)  # with its resources
        return cls(python, versions, tuple(mounts), tuple(bins), chromium)

    def mounts_for(self, repo: Repo, home: Path) -> list[Path]:
        wanted = [*self.mounts]
        for mount in repo_mounts(repo):
            if not mount.exists():
                raise UsageError(f"The mount {mount} does not exist. Create it, or remove it from mounts.")
            wanted += [mount, *_interpreter_of(mount)]
        mounts = outermost(wanted)
        for mount in mounts:
            if home.is_relative_to(mount.resolve()):
                raise UsageError(f"{mount} cannot be mounted: it holds Loopbot's own state. Mount a narrower folder.")
            if any(mount.is_relative_to(place) or Path(place).is_relative_to(mount) for place in RESERVED):
                raise UsageError(f"{mount} cannot be mounted: the sandbox uses that path itself. Move it elsewhere.")
        return mounts

    def variables(self, repo: Repo, sandbox: Sandbox) -> dict[str, str]:
        """All that a repository's commands inherit."""
        mounted = [mount / "bin" for mount in repo_mounts(repo) if (mount / "bin").is_dir()]
        own = [
            f"{sandbox.venv}/bin",
            "./node_modules/.bin",
            f"{sandbox.root}/node_modules/.bin",
            f"{sandbox.home}/.local/bin",
        ]
        extra = [folder for folder in map(str, (*mounted, *self.bins)) if folder not in SYSTEM_PATH.split(":")]
        path = os.pathsep.join(dict.fromkeys([*own, *extra, SYSTEM_PATH]))
        env = {
            "PATH": path,
            "HOME": sandbox.home,
            "TMPDIR": sandbox.scratch,
            "USER": "sandbox",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "CI": "true",
            "PAGER": "cat",
            "GIT_EDITOR": "true",
            "VIRTUAL_ENV": sandbox.venv,
            "UV_PROJECT_ENVIRONMENT": sandbox.venv,
            "PYTHONDONTWRITEBYTECODE": "1",  # An edit of the same size within a second would run the old bytecode.
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "npm_config_update_notifier": "false",
            **({"PGHOST": "localhost", "PGUSER": "postgres"} if "postgresql" in repo.services else {}),
            **({"CHROME_PATH": str(self.chromium)} if self.chromium else {}),
            **repo.env,
        }
        return env | {"PATH": re.sub(r"\$PATH\b|\$\{PATH\}", lambda _: path, env["PATH"])}


def find_chromium(setting: Path | None, search_path: str) -> Path | None:
    names = [str(setting.expanduser())] if setting else CHROMIUM_NAMES
    found = next(filter(None, (shutil.which(name, path=search_path) for name in names)), None)
    if setting and not found:
        raise UsageError(f"{setting} is not a program. Correct chromium under [sandbox] in loopbot.toml.")
    return Path(found).resolve() if found else None


def repo_mounts(repo: Repo) -> list[Path]:
    return [Path(os.path.normpath(mount.expanduser().absolute())) for mount in repo.mounts]


def outermost(paths: list[Path]) -> list[Path]:
    """Without those that /usr or another of them already brings along."""
    covering = {Path("/usr"), *paths}
    return sorted({path for path in paths if path != Path("/usr") and not covering.intersection(path.parents)})


def with_defaults(variables: Mapping[str, str]) -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", SYSTEM_PATH), "HOME": str(Path("~").expanduser()), **variables}


def _interpreter_of(venv: Path) -> Iterator[Path]:
    """A virtual environment's python is a chain of links, and each link's installation must be there."""
    if not os.path.isfile(venv / "pyvenv.cfg"):  # noqa: PTH113 (Path.is_file raises on a private folder)
        return
    link = venv / "bin/python"
    if not link.exists():
        raise UsageError(f"The virtual environment {venv} has lost its Python. Create it again.")
    home = re.search(r"^home *= *(.*\S)", (venv / "pyvenv.cfg").read_text(), re.MULTILINE)
    programs = [Path(home[1], "python")] if home else []
    while link.is_symlink():
        link = Path(os.path.normpath(link.parent / link.readlink()))
        programs.append(link)
    for program in (*programs, link.resolve()):
        prefix = program.parent.parent
        if prefix != Path("/") and any(prefix.glob("lib*/python3*/os.py")):
            yield prefix
        elif program.exists() and prefix != Path("/"):
            yield program


async def _ask(python: Path) -> tuple[Path, str]:
    answer = await execute(python.expanduser(), "-c", ASK_PYTHON, env=with_defaults({}))
    if answer.status or "\n" not in answer.text:
        raise UsageError(
            f"{python} is not a working Python. Correct python under [sandbox]. {tail(answer.stderr, 300)}"
        )
    program, version = answer.text.split("\n", 1)
    return Path(program).resolve(), version
