"""What runs of the tests say when they are laid side by side."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Outcome = Literal["passed", "failed", "error", "skipped"]
Harm = Literal["fails", "is skipped", "no longer runs"]


@dataclass(frozen=True, slots=True)
class Case:
    """One test in one run. A file that could not be loaded has no name; an exit status has no file either."""

    id: str
    file: str
    name: str
    outcome: Outcome
    text: str = ""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def failed(self) -> bool:
        return self.outcome in ("failed", "error")

    @property
    def family(self) -> str:
        """The id without its parameters, which shift when a case is inserted."""
        if self.name.endswith("]"):
            return self.id.removesuffix(self.name) + self.name.partition("[")[0]
        return self.id


Cases = Mapping[str, Case]


@dataclass(frozen=True)
class Edit:
    """A change to what existing tests expect, as opposed to an addition."""

    path: str
    test: str = ""  # empty when it is not inside one test: a helper, a table, a fixture or a snapshot
    deleted: bool = False
    shared: bool = False  # the file holds no tests, so any test may depend on it

    def covers(self, case: Case) -> bool:
        titles = case.name.replace(" > ", "::").split("::")
        named = not self.test or self.test in titles or self.test in (title.partition("[")[0] for title in titles)
        return self.shared or (case.file == self.path and named)

    def __str__(self) -> str:
        return f"{self.test} in {self.path}" if self.test else self.path


@dataclass(frozen=True)
class Move:
    """A test file that has a new path, or a test that has a new name, and is otherwise the same."""

    path: str
    new_path: str
    test: str = ""
    new_test: str = ""

    def apply(self, case: Case) -> Case:
        if case.file != self.path:
            return case
        title = rf"(?:^|(?<=::)|(?<= > )){re.escape(self.test)}(?=$|\[)"
        name = self.new_test.join(re.split(title, case.name)) if self.test else case.name
        return replace(case, id="::".join(filter(None, (self.new_path, name))), file=self.new_path, name=name)


def after_moves(cases: Cases, moves: Iterable[Move]) -> Cases:
    for move in moves:
        cases = {case.id: case for case in map(move.apply, cases.values())}
    return cases


def harm(before: Cases, after: Cases) -> dict[str, Harm]:
    """The tests that are worse off."""
    found: dict[str, Harm] = {}
    lost = Counter(case.family for case in before.values() if case.passed)
    lost.subtract(case.family for case in after.values() if case.outcome != "skipped")
    for case in after.values():
        earlier = before.get(case.id)
        if case.failed and not (earlier and earlier.failed):
            found[case.id] = "fails"
        elif case.outcome == "skipped" and earlier and (earlier.failed or (earlier.passed and lost[case.family] > 0)):
            found[case.id] = "is skipped"
    for case in before.values():
        if case.passed and case.id not in after and lost[case.family] > 0:
            found[case.id] = "no longer runs"
    return found


def shifted(before: Cases, after: Cases) -> set[str]:
    """Failures in a list of parameters that has no more of them than before: inserted cases renumber the rest."""
    more = Counter(case.family for case in after.values() if case.failed)
    more.subtract(case.family for case in before.values() if case.failed)
    return {case.id for case in after.values() if case.failed and more[case.family] <= 0}


def turned_green(red: Iterable[Case], green: Cases) -> list[Case]:
    """The tests that now pass. A file that the bug kept from loading stands for each test in it."""
    failed = list(red)
    ids = {case.id for case in failed}
    files = {case.file for case in failed if case.file and not case.name}
    return [case for case in green.values() if case.passed and (case.id in ids or case.file in files)]


def passes(test: str, run: Cases) -> bool:
    return test in run and run[test].passed


def fails(case: Case, run: Cases) -> bool:
    found = run.get(case.id) or run.get(case.file)
    return found is not None and found.failed


def flipping(tests: Collection[str], runs: Sequence[Cases]) -> set[str]:
    """The tests that both passed and did not, over runs of one command on one tree."""
    return {test for test in tests if len({passes(test, run) for run in runs}) > 1}


def mostly_not_run(cases: Cases) -> bool:
    return 2 * sum(case.outcome in ("error", "skipped") for case in cases.values()) > len(cases)


def some(names: Iterable[object], most: int = 3) -> str:
    """The first few of a list, for a sentence."""
    listed = [str(name)[:160] for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
