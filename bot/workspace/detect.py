"""The setup command of an ordinary Python or Node project, from its files."""

import asyncio
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from bot.config import Repo
from bot.errors import LoopbotError
from bot.workspace.mirror import Mirror
from bot.workspace.projects import PYTHON_TEST, node_projects, python_projects

FOR_TESTS = ("test", "tests", "testing", "dev")
REQUIREMENTS = re.compile(
    r"((dev|tests?|testing)[-_])?requirements([-_./](base|common|local|dev|development|tests?|testing))?\.txt"
    r"|tests?/requirements\.txt"
)
ON_PATH = "make_importable"  # See setup.sh.


@dataclass(frozen=True)
class Project:
    """One folder of a repository."""

    files: Collection[str]
    pyproject: dict[str, Any]
    package: dict[str, Any]
    poetry_lock: dict[str, Any]
    hashed: list[str]  # requirements files with hashes, beside which pip installs nothing that has none


async def detect_setup(repo: Repo, mirror: Mirror, commit: str, files: Collection[str]) -> str:
    suites = [posixpath.normpath(suite.folder) for suite in repo.test]
    suites = suites or await asyncio.to_thread(_tested_folders, files)
    projects = {folder: await _project(mirror, commit, folder, files) for folder in dict.fromkeys([".", *suites])}
    top = projects["."]
    node_workspace = "workspaces" in top.package or "pnpm-workspace.yaml" in top.files
    steps = []
    for folder, project in projects.items():
        loose_files_count = folder in suites or len(projects) == 1
        commands = await asyncio.to_thread(list, _python(project, loose_files_count))
        if folder == "." or not node_workspace or "package-lock.json" in project.files:
            commands += _node(project)
        if commands:
            steps.append(f"(cd ./{shlex.quote(folder)} && {' && '.join(commands)})")
    return " && ".join(steps) or "true"


def _tested_folders(files: Collection[str]) -> list[str]:
    python = python_projects(files)
    loose = [] if python or not any(map(PYTHON_TEST.search, files)) else ["."]
    return [*loose, *python, *(folder for folder, tests in node_projects(files).items() if tests)]


async def _project(mirror: Mirror, commit: str, folder: str, files: Collection[str]) -> Project:
    prefix = "" if folder == "." else f"{folder}/"
    own = {path.removeprefix(prefix) for path in files if path.startswith(prefix)}

    async def parsed(name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        data = await mirror.read(commit, prefix + name) if name in own else None
        try:
            return dict(parse(data.decode("utf-8-sig"))) if data else {}
        except (ValueError, TypeError) as error:
            raise LoopbotError(f"{prefix}{name} cannot be read: {error}. Correct it, or set setup.") from None

    pyproject, lock = await parsed("pyproject.toml", tomllib.loads), await parsed("poetry.lock", tomllib.loads)
    requirements = sorted(filter(REQUIREMENTS.fullmatch, own))
    hashed = [name for name in requirements if b"--hash=" in (await mirror.read(commit, prefix + name) or b"")]
    return Project(own, pyproject, await parsed("package.json", json.loads), lock, hashed)


def _python(project: Project, loose_files_count: bool) -> Iterator[str]:
    pyproject, files = project.pyproject, project.files
    poetry = pyproject.get("tool", {}).get("poetry", {})
    extras = {**poetry.get("extras", {}), **pyproject.get("project", {}).get("optional-dependencies", {})}
    requirements = sorted(filter(REQUIREMENTS.fullmatch, files))
    wanted = [word for file in requirements if file not in project.hashed for word in ("-r", file)]
    if "uv.lock" not in files:
        yield from (f"pip install -r {file}" for file in project.hashed)
    described = "project" in pyproject or bool(poetry) or "setup.py" in files
    described |= "setup.cfg" in files and "build-system" in pyproject
    if "uv.lock" in files:
        yield from _uv(pyproject, extras)
    elif described:
        wanted += [*_groups(pyproject.get("dependency-groups", {}), FOR_TESTS), *_poetry_groups(poetry)]
        if pins := _pins(project.poetry_lock):
            yield f'printf "%s\\n" {shlex.join(pins)} >"$TMPDIR/pins.txt"'
        pip = "pip install" + (' -c "$TMPDIR/pins.txt"' if pins else "")
        # setup.py does not show its extras, but pip only warns about those that are not there.
        chosen = [name for name in FOR_TESTS if name in extras or "setup.py" in files or "setup.cfg" in files]
        target = f".[{','.join(chosen)}]" if chosen else "."
        package = f"{pip} {shlex.join(['-e', target, *wanted, 'pytest'])}"
        wanted += [*pyproject.get("project", {}).get("dependencies", []), *_names(poetry.get("dependencies", {}))]
        wanted += [requirement for name in chosen for requirement in extras.get(name, [])]
        application = f"{pip} {shlex.join([*wanted, 'pytest'])} && {ON_PATH}"
        if poetry.get("package-mode") is False:
            yield application
        else:
            yield (
                package
                if "build-system" in pyproject or "setup.py" in files
                else f"{{ {package} || {{ {application}; }}; }}"
            )
    elif requirements or (loose_files_count and _has_python(project)):
        wanted += _groups(pyproject.get("dependency-groups", {}), FOR_TESTS)
        yield f"pip install {shlex.join([*wanted, 'pytest'])} && {ON_PATH}"


def _has_python(project: Project) -> bool:
    """A stray script does not make a Node project a Python one."""
    return any(PYTHON_TEST.search(file) if project.package else file.endswith(".py") for file in project.files)


def _uv(pyproject: dict[str, Any], extras: Collection[str]) -> Iterator[str]:
    """uv reads its lock file; pip installs, because it is the one that knows the operator's index settings."""
    options = [f"--extra={name}" for name in FOR_TESTS if name in extras]
    options += [f"--group={name}" for name in FOR_TESTS if name in pyproject.get("dependency-groups", {})]
    yield "{ command -v uv || pip install uv; }"
    yield f'uv export --quiet --frozen --no-hashes --all-packages {shlex.join(options)} >"$TMPDIR/locked.txt"'
    yield 'pip install -r "$TMPDIR/locked.txt" pytest'
    if "build-system" not in pyproject:
        yield ON_PATH


def _groups(groups: dict[str, list[Any]], names: Collection[str]) -> Iterator[str]:
    for name in names:
        others = {other: items for other, items in groups.items() if other != name}
        for item in groups.get(name, []):
            yield from [item] if isinstance(item, str) else _groups(others, [item.get("include-group")])


def _poetry_groups(poetry: dict[str, Any]) -> Iterator[str]:
    yield from _names(poetry.get("dev-dependencies", {}))
    for name in FOR_TESTS:
        yield from _names(poetry.get("group", {}).get(name, {}).get("dependencies", {}))


def _names(dependencies: dict[str, Any]) -> Iterator[str]:
    """Poetry's version syntax is not pip's, so versions come from the lock file."""
    for name, detail in dependencies.items():
        detail = detail if isinstance(detail, dict) else {}
        if "path" in detail:
            yield f"--editable=./{detail['path']}"
        elif "git" in detail:
            revision = detail.get("rev") or detail.get("tag") or detail.get("branch") or "HEAD"
            yield f"{name} @ git+{detail['git']}@{revision}"
        elif "url" in detail:
            yield f"{name} @ {detail['url']}"
        elif name != "python" and not detail.get("optional"):
            yield f"{name}[{','.join(detail['extras'])}]" if detail.get("extras") else name


def _pins(lock: dict[str, Any]) -> list[str]:
    """Of packages locked at one version; pip chooses among those that depend on the platform."""
    packages = [
        package for package in lock.get("package", []) if package.get("source", {}).get("type") in (None, "legacy")
    ]
    names = [package["name"] for package in packages]
    return [f"{package['name']}=={package['version']}" for package in packages if names.count(package["name"]) == 1]


def _node(project: Project) -> Iterator[str]:
    package, files = project.package, project.files
    manager, _, version = str(package.get("packageManager", "")).partition("+")[0].partition("@")

    def fetch(name: str, tool: str) -> str:
        pinned = f"{name}@{version}" if manager == tool and version else name
        return f'npm install --global --prefix "$HOME/.local" {shlex.quote(pinned)}'

    if "pnpm-lock.yaml" in files or manager == "pnpm":
        yield fetch("pnpm", "pnpm")
        yield "pnpm install" + (" --frozen-lockfile" if "pnpm-lock.yaml" in files else "")
    elif "yarn.lock" in files or manager == "yarn":
        modern = ".yarnrc.yml" in files or (manager == "yarn" and not version.startswith("1."))
        yield fetch("@yarnpkg/cli-dist" if modern else "yarn", "yarn")
        yield "yarn install" + ("" if modern else " --frozen-lockfile")
    elif any(package.get(key) for key in ("dependencies", "devDependencies", "optionalDependencies", "workspaces")):
        locked = "package-lock.json" in files or "npm-shrinkwrap.json" in files
        yield f"npm {'ci' if locked else 'install'} --no-audit --no-fund"
