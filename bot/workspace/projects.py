"""The folders of a repository that are projects with tests. Setup and the proof must agree on them."""

import posixpath
import re
from collections.abc import Collection

PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
NOT_A_PROJECT = re.compile(r"(^|/)(node_modules|tests?|fixtures|examples?|docs?|vendor|templates?|\.\w+)/")
PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$|^test\.py$")
JAVASCRIPT_TEST = re.compile(r"([._-](test|spec)|(^|/)(test|test-[^/]*|(test|__tests__)/.*))\.[cm]?[jt]sx?$")


def under(folder: str, path: str) -> bool:
    return folder == "." or path.startswith(f"{folder}/")


def matching(files: Collection[str], *patterns: re.Pattern[str]) -> list[str]:
    named = (path for path in files if ("test" in path or "spec" in path) and "node_modules/" not in path)
    return sorted(path for path in named if any(pattern.search(path) for pattern in patterns))


def python_projects(files: Collection[str]) -> list[str]:
    """One inside another is run by the outer one."""
    tests = matching(files, PYTHON_TEST)
    if folders := _outermost(_holding(files, PYTHON_PROJECT), tests):
        return folders
    # An application may have only requirements. So may a folder of tools, which must not hide the other tests.
    folders = _outermost(_holding(files, ("requirements.txt",)), tests)
    return folders if all(any(under(folder, path) for folder in folders) for path in tests) else []


def node_projects(files: Collection[str]) -> dict[str, list[str]]:
    """Each with its test files, the top folder first."""
    tests = matching(files, JAVASCRIPT_TEST)
    found = {
        folder: [path for path in tests if under(folder, path)]
        for folder in _holding(files, ("package.json",)) or ["."]
    }
    return {folder: own for folder, own in found.items() if own or folder == "."}


def _outermost(candidates: list[str], tests: list[str]) -> list[str]:
    folders: list[str] = []
    for folder in candidates:
        if any(under(folder, path) for path in tests) and not any(under(outer, folder) for outer in folders):
            folders.append(folder)
    return folders


def _holding(files: Collection[str], markers: tuple[str, ...]) -> list[str]:
    found = (path for path in files if path.endswith(markers) and posixpath.basename(path) in markers)
    folders = {posixpath.dirname(path) or "." for path in found if not NOT_A_PROJECT.search(path)}
    return sorted(folders, key=lambda folder: (folder != ".", folder))
