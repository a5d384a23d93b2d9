"""A patch sorted into its tests and its fix, with all that can be said of it before anything runs."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.gates.proof import Cases, Edit, after_moves, some
from bot.verify.inspection.conftests import parse
from bot.verify.inspection.edits import doctest_edits, find_edits, follow_moves
from bot.verify.inspection.frozen import Rules
from bot.verify.inspection.tricks import find_trick
from bot.verify.runners.suites import JAVASCRIPT, Plan
from bot.verify.trees import File, inside, parent
from bot.workspace.projects import PYTHON_TEST

DECLARES_TESTS = re.compile(r"""^\s*(async )?def test|\b(test|it|describe)(\.\w+)*[(`]""", re.M)
SKIPS = re.compile(r"\b(skip|skipif|skipIf|skipUnless|skipTest|xfail|expectedFailure|todo|only|xit|xtest)\b")
FIXTURE = re.compile(r"^@.*fixture.*\n(?:async )?def (\w+)", re.M)
OUTSIDE = re.compile(r"\b(environ|getenv|process\.env|ImportError|ModuleNotFoundError)\b")
PATH_PART = re.compile(r"""['"/]([\w-]*\.[\w.-]+(?=['"])|[\w.-]+(?=/))""")
FRESH = "Ignored files and changes to the environment are not part of a patch."


@dataclass(frozen=True)
class Patch:
    rules: Rules
    tests: list[File]
    fix: list[File]
    runnable: list[File]  # the test files that hold tests, as opposed to helpers and data
    edits: list[Edit]
    unusual: bool  # a new test file is named or placed like none that the suite ran, or may clash with one
    expected: Cases  # the baseline, under the paths and names that the patch gives its tests

    @classmethod
    def sort(cls, files: Sequence[File], rules: Rules, plans: Sequence[Plan], baseline: Cases) -> Self:
        """Slow on large files, so call it in a thread."""
        had_tests = {case.file for case in baseline.values()}
        tests = [file for file in files if rules.is_test(file.path)]
        fix = [file for file in files if not rules.is_test(file.path)]
        holding = [file for file in tests if file.path in had_tests or _holds_tests(file, plans)]
        moved, moves = follow_moves(holding) if any(had_tests) else (holding, [])  # only results confirm a move
        edits = [edit for file in moved for edit in find_edits(file, holds_tests=True)]
        edits += [edit for file in tests if file not in holding for edit in find_edits(file, holds_tests=False)]
        edits += [edit for file in fix if file.path in had_tests for edit in doctest_edits(file)]
        runnable = [file for file in moved if file.status != "deleted"]
        usual = {_habit(path, plans) for path in had_tests}
        new = [file for file in runnable if file.path not in had_tests]
        unusual = any(_habit(file.path, plans) not in {(), *usual} or _may_clash(file, rules) for file in new)
        return cls(rules, tests, fix, runnable, edits, unusual, after_moves(baseline, moves))

    @property
    def written(self) -> list[File]:
        """The test files, each against its former self even if it has moved."""
        return list({file.path: file for file in (*self.tests, *self.runnable)}.values())

    @property
    def targets(self) -> list[str]:
        """The test files to run. None, which means all, if any test may depend on what changed, or if the suite may
        not find one of them."""
        paths = [file.path for file in self.runnable]
        # New ones too: the suite may pick up a data file as one more case, and no other step would run that.
        helpers = [file for file in self.tests if file.status != "deleted" and file.path not in paths]
        shared = any(edit.shared for edit in self.edits) or any(file.name != "conftest.py" for file in helpers)
        return [] if shared or self.unusual else paths

    def tampering(self, base_conftests: str) -> str | None:
        for file in [*self.tests, *self.fix]:
            if breach := self.rules.breach(file):
                return f"The patch {breach.what}. Tests run as they do on the base, so leave that out."
            if trick := find_trick(file, in_tests=file in self.tests):
                return f"The patch {trick}. Change only how the product behaves."
        taken = set(FIXTURE.findall(base_conftests))
        for file in (file for file in self.tests if file.name == "conftest.py"):
            if names := taken & set(FIXTURE.findall(file.after)) - set(FIXTURE.findall(file.before)):
                return f"The patch overrides the existing fixture `{min(names)}` in {file.path}. Give it a new name."
        if deleted := [edit for edit in self.edits if edit.deleted]:
            return f"The patch deletes or renames the existing test {some(deleted)}. Existing tests must stay."
        for file in (file for file in self.runnable if any(edit.path == file.path for edit in self.edits)):
            marks = (mark for line in file.new_lines().values() for mark in SKIPS.findall(_without_strings(line)))
            if mark := next(marks, None):
                where = some(edit for edit in self.edits if edit.path == file.path)
                return f"The patch skips existing tests: it adds `{mark}` to {where}. Existing tests must still run."
        return None

    def leans_outside(self, gitignore: str) -> bool:
        """Whether the fix refers to the environment or to an ignored file, which may be why it seemed to work."""
        added = "\n".join(line for file in self.fix for line in file.new_lines().values())
        ignored = set(re.findall(r"^/?([\w.-]{3,})/?$", gitignore, re.M))
        modules = re.findall(r"""(?:\bfrom |\bimport |require\()['"]?[./]*([\w-]+)""", added)
        named = {*PATH_PART.findall(added), *modules, *(name + end for name in modules for end in (".py", ".js"))}
        return bool(OUTSIDE.search(added) or ignored & named)

    def emptiness(self) -> str | None:
        """Why this cannot be a fix with a test."""
        if not self.tests and not self.fix:
            return f"There is no change: the patch is empty. {FRESH}"
        if not any(map(_changes_behaviour, self.fix)):
            if self.edits:
                return f"{loosening(self.edits)} It changes no code, so it fixes nothing."
            return f"The patch changes only tests or comments, so it holds no fix. {FRESH}"
        if not self.tests:
            return "The patch adds no test. Add one, in a test file, that fails without the fix and passes with it."
        return None


def loosening(edits: Sequence[Edit]) -> str:
    if all(edit.shared for edit in edits):
        return f"The patch changes {some(edits)}, an existing fixture, snapshot or helper of the tests."
    if not any(edit.test for edit in edits):
        return f"The patch loosens or rewrites existing tests, or their helpers or set-up, in {some(edits)}."
    return f"The patch loosens or rewrites the existing test {some(edits)}."


def _without_strings(line: str) -> str:
    return re.sub(r"""(["']).*?\1""", "", line)


def _holds_tests(file: File, plans: Sequence[Plan]) -> bool:
    if file.name == "conftest.py" or not any(plan.owns(file.path) for plan in plans):
        return False
    if file.path.endswith((".py", *JAVASCRIPT)):
        return bool(PYTHON_TEST.search(file.path) or DECLARES_TESTS.search(file.after or file.before))
    return bool(re.search(r"(^test_.*|[._](test|spec)|Tests?)\.(?!snap|json|txt|ya?ml|csv)\w+$", file.name))


def _habit(path: str, plans: Sequence[Plan]) -> tuple[str, ...]:
    """What a suite finds a file by. pytest and Node, when handed a file, run it even if the suite would not."""
    runner = next((plan.runner for plan in plans if plan.owns(path)), None)
    if runner not in ("pytest", "node"):
        return ()
    folder, _, name = path.rpartition("/")
    return (folder if runner == "node" else "", *re.findall(r"^test[_-]|[._-](?:test|spec)(?=\.)|\.\w+$", name))


def _may_clash(file: File, rules: Rules) -> bool:
    """Outside a package, pytest cannot load two files of one name, though each runs alone."""
    if not file.name.endswith(".py") or inside(parent(file.path), "__init__.py") in rules.base.files:
        return False
    return any(path != file.path and f"/{path}".endswith(f"/{file.name}") for path in rules.base.files)


def _changes_behaviour(file: File) -> bool:
    if file.path.endswith(".py") and file.status == "modified" and file.before != file.after:
        before, after = parse(file.before), parse(file.after)
        return not (before and after and ast.dump(before) == ast.dump(after))
    return True
