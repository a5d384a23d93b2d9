"""Which files are tests, and which steer the runner and so must be the base's."""

import asyncio
import posixpath
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from pathspec import GitIgnoreSpec

from bot.verify.inspection.conftests import added_hook
from bot.verify.inspection.edits import find_edits
from bot.verify.inspection.sections import (
    MARKERS,
    SHARED,
    only_other_targets_differ,
    only_versions_differ,
    restore_sections,
)
from bot.verify.runners.reach import MAKEFILES, Reach
from bot.verify.runners.suites import JAVASCRIPT, runner_in
from bot.verify.trees import File, Tree, inside, parent
from bot.workspace.projects import PYTHON_TEST

TEST_GLOBS = (
    *("tests/", "test/", "__tests__/", "/spec/", "/testing/", "testdata/", "__fixtures__/"),
    *("test_*.py", "tests.py", "/test.py", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb"),
    *("test.*js", "test-*.*js", "*-test.*js"),
)
ALWAYS_TESTS = ("conftest.py", "__snapshots__/", "__mocks__/", "*.snap")
RUNNER_SECTIONS = ("pytest", "tox", "testenv", "coverage", "scripts", "jest", "vitest", "mocha", "ava", "babel")
RUNNER_MODULES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "unittest", "doctest")
CI, MAKEFILE, SCRIPT = "CI configuration", "the Makefile", "a script of the test command"
KINDS = {
    "runner configuration": r"(^|/)(\.?pytest\.(ini|toml)|noxfile\.py|\.coveragerc|\.npmrc|\.yarnrc[^/]*|\.mocharc[^/]*"
    r"|(jest|vitest|babel)\.(config|workspace|projects)\.[^/]+|\.babelrc[^/]*|node\.config\.json)$",
    "a start-up hook": r"(^|/)((site|user)customize(\.py|/.*)|[^/]+\.pth)$",
    "a plugin or an installed package": r"(^|/)(node_modules|site-packages|[^/]+\.dist-info)/",
    "a results file": r"^(junit|(test[-_])?results?|report)\.xml$",
    "compiled bytecode": r"\.pyc$",
    CI: r"^(\.github/workflows/|\.circleci/|\.gitlab-ci\.yml$)",
}
SET_UP = "a set-up file or plugin of the runner"
ANY_KIND = re.compile("|".join(KINDS.values()))
SETUP_KEYS = re.compile(
    r"""(?:setupFiles\w*|global(?:Setup|Teardown)|reporters|testEnvironment|testRunner|testResultsProcessor"""
    r"""|snapshotSerializers|pytest_plugins)["']?\s*[:=]\s*(\[[^\]]*\]|\([^)]*\)|.*)|(?<![\w-])-p[ "',]+([\w.]+)"""
)


@dataclass(frozen=True)
class Breach:
    """A change to something frozen."""

    path: str
    what: str  # completes "The patch ..."
    repaired: str | None = None  # the file with only its frozen sections put back, where it has others


@dataclass(frozen=True)
class Rules:
    base: Tree
    globs: Sequence[str]
    tests: GitIgnoreSpec
    files: dict[str, str]  # path: what it is to the runner
    sections: Collection[str]
    modules: Collection[str]  # names that no new module may take
    roots: Collection[str]  # folders that come before the standard library on the import path
    commands: str | None  # every command line of the run; None if it may depend on any part of a frozen file

    @classmethod
    async def of(cls, base: Tree, globs: Sequence[str], reaches: Sequence[Reach], folders: Collection[str]) -> Self:
        files = {inside(folder, name): MAKEFILE for folder in {".", *folders} for name in MAKEFILES}
        modules = set(RUNNER_MODULES)
        for reach in reaches:
            files = dict.fromkeys(reach.settings, "runner configuration") | files
            files |= dict.fromkeys(reach.scripts, SCRIPT)
            modules |= reach.modules
            if "vitest" in reach.text:
                files |= {
                    inside(at, f"vite.config{end}"): "runner configuration" for at in folders for end in JAVASCRIPT
                }
        patterns = list(globs or TEST_GLOBS)
        for path in await asyncio.to_thread(_configurations, base, files, {".", *folders}):
            text = await base.text(path)
            files |= dict.fromkeys(_setup_files(base, path, text), SET_UP)
            if not globs and (named := re.search(r"^python_files\s*=(.*(\n[ \t]+.*)*)", text, re.M)):
                patterns += [glob for glob in re.findall(r"[\w*/.-]+\.py", named[1]) if glob not in ("*.py", *patterns)]
        roots = {".", *folders, *(inside(folder, "src") for folder in {".", *folders}), *map(parent, files)}
        shipped = [] if globs else await asyncio.to_thread(_shipped_packages, base)
        tests = GitIgnoreSpec.from_lines([*patterns, *shipped, *ALWAYS_TESTS])
        commands = "".join(reach.text for reach in reaches)
        return cls(base, patterns, tests, files, RUNNER_SECTIONS, modules, roots, commands)

    def is_test(self, path: str) -> bool:
        return self.tests.match_file(path)

    def kind(self, path: str) -> str | None:
        """What a file that is frozen whole is to the runner."""
        if path in self.files or not ANY_KIND.search(path):
            return self.files.get(path)
        return next(kind for kind, pattern in KINDS.items() if re.search(pattern, path))

    def breach(self, file: File) -> Breach | None:
        verb = {"added": "adds", "deleted": "deletes"}.get(file.status, "changes")
        kind = self.kind(file.path)
        holds_fixtures = file.name == "conftest.py" or (kind == SET_UP and file.name.endswith(".py"))
        if holds_fixtures and not file.link:
            hook = added_hook(file)
            return Breach(file.path, f"changes how tests run through {file.path}: {hook}") if hook else None
        if kind and not self._is_harmless(file, kind):
            return Breach(file.path, f"{verb} {file.path}, which is {kind}")
        if file.name in SHARED and (repaired := restore_sections(file, self.sections, self.commands)) is not None:
            what = "the scripts or the runner configuration" if file.name == "package.json" else "runner configuration"
            plugin = file.after.count("pytest11") != file.before.count("pytest11")
            return Breach(file.path, f"changes {'a plugin entry point' if plugin else what} in {file.path}", repaired)
        if file.name in ("setup.py", "entry_points.txt") and "pytest11" in file.after and "pytest11" not in file.before:
            return Breach(file.path, f"adds a plugin entry point to {file.path}")
        if file.status == "added" and (module := self._shadowed(file.path)):
            return Breach(file.path, f"adds {file.path}, which would shadow `{module}` while the tests run")
        if file.link and self.is_test(file.path):
            return Breach(file.path, f"makes the test file {file.path} a symbolic link")
        return None

    def _is_harmless(self, file: File, kind: str) -> bool:
        """Whether a change to a frozen file leaves alone all that decides which tests run, and how."""
        if self.commands is None or file.status != "modified" or file.link:
            return False
        if kind == MAKEFILE:
            return only_other_targets_differ(file, self.commands)
        if kind == SCRIPT:  # one that holds the tests itself may gain more
            reports = "{junit}" in self.commands and not runner_in(self.commands)
            return reports and self.is_test(file.path) and not find_edits(file, holds_tests=True)
        if file.name == "pytest.ini":
            return MARKERS.sub("", file.before).split() == MARKERS.sub("", file.after).split()
        return kind == CI and only_versions_differ(file)

    def _shadowed(self, path: str) -> str | None:
        module = re.fullmatch(r"(?:(.*)/)??(\w+)(?:/__init__\.py|/__main__\.py|\.py|\.[\w.-]*so)", path)
        if not module:
            return None
        folder, name = module[1] or ".", module[2]
        if folder != "." and inside(folder, "__init__.py") in self.base.files:
            return None
        taken = name in self.modules or name in sys.stdlib_module_names
        if folder in self.roots:
            return name if taken else None
        # pytest puts a folder of tests first on the import path, ahead of the product too.
        product = {inside(root, name + end) for root in self.roots for end in (".py", "/__init__.py")}
        beside_tests = self.is_test(path) and any(other.startswith(f"{folder}/test_") for other in self.base.files)
        return name if beside_tests and name != "conftest" and (taken or product & self.base.files) else None


def _shipped_packages(base: Tree) -> list[str]:
    """Patterns that make product of a subpackage named `test` which holds no tests, as `django.test` does."""
    packages = (parent(path) for path in base.files if path.endswith("/test/__init__.py"))
    return [
        pattern
        for folder in packages
        if inside(parent(folder), "__init__.py") in base.files
        and not any(path.startswith(f"{folder}/") and PYTHON_TEST.search(path) for path in base.files)
        for pattern in (f"!/{folder}/**", f"/{folder}/**/test_*.py")
    ]


def _configurations(base: Tree, named: Collection[str], folders: Collection[str]) -> list[str]:
    """The files that may name set-up files, plugins and test patterns."""
    names = (*SHARED, "pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
    paths = {inside(folder, name) for folder in folders for name in names} | {p for p in named if ".config." in p}
    paths |= {path for path in base.files if "est.config." in path and "node_modules/" not in path}
    return sorted(paths & base.files)


def _setup_files(base: Tree, path: str, text: str) -> set[str]:
    values = " ".join(value + plugin for value, plugin in SETUP_KEYS.findall(text))
    words = re.findall(r"[\w./-]+", values.replace("<rootDir>", "."))
    candidates = [word + ending for word in words for ending in ("", *JAVASCRIPT)]
    candidates += [posixpath.join(root, word.replace(".", "/") + ".py") for word in words for root in (".", "..")]
    return {inside(parent(path), candidate) for candidate in candidates} & base.files
