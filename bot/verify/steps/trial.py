"""One proof under way: the evidence so far, and what its steps have in common."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Self

from bot.gates.evidence import Proof
from bot.gates.proof import Case, Cases, Harm, some
from bot.verify.inspection.frozen import Rules
from bot.verify.inspection.patches import Patch
from bot.verify.inspection.reproduction import Sceptic
from bot.verify.runners.results import excerpt
from bot.verify.runners.running import Selection, SuiteRun, Tester
from bot.verify.steps.baseline import Baseline
from bot.verify.steps.flakes import Excuses, find_excuses

EXPECTATION = "The fix changes an existing expectation ({}), so a person should review it."


class Rejected(Exception):
    def __init__(self, reason: str, output: str = "") -> None:
        self.reason = reason
        self.output = output


@dataclass(frozen=True)
class Ground:
    """What all proofs on one base share."""

    rules: Rules
    tester: Tester
    baseline: Baseline
    flaky: set[str] = field(default_factory=set)


def failures(cases: Iterable[Case]) -> str:
    return excerpt("\n\n".join([f"{case.id}\n{case.text}" for case in cases if case.failed][:5]), 6000)


class Trial:
    def __init__(self, ground: Ground, patch: Patch, head: str) -> None:
        self.ground, self.patch, self.head = ground, patch, head
        self.bench, self.before = ground.tester.bench, ground.baseline.cases
        self.doubts: list[str] = []  # what a person must review
        self.failing_on_base: list[Case] = []
        self.reproducing: list[Case] = []
        self.on_base = SuiteRun()
        self.on_patch = SuiteRun()
        self.red_tree = ""
        self.patience: float | None = None  # how long the base got, if the bug is a hang
        self.selection = Selection(patch.targets, canaries={file.path: file.after for file in patch.runnable})
        rules, plans = ground.rules, ground.tester.plans
        self.sceptic = Sceptic(
            patch.fix,
            patch.written,
            product=lambda path: path in rules.base.files and not rules.is_test(path),
            folders={plan.folder for plan in plans},
        )
        self.proof = Proof(
            status="rejected",
            reason="",
            base=self.bench.base,
            head=head,
            already_failing=sum(case.failed for case in self.before.values()),
        )

    @classmethod
    async def of(cls, ground: Ground, head: str) -> Self:
        files = await ground.rules.base.patch(head)
        patch = await asyncio.to_thread(Patch.sort, files, ground.rules, ground.tester.plans, ground.baseline.cases)
        return cls(ground, patch, head)

    async def inspect(self, *, as_fix: bool) -> None:
        """Rejects what needs no run to see."""
        base, conftests = self.ground.rules.base, ""
        for file in (file for file in self.patch.tests if file.name == "conftest.py"):
            folders = file.path.split("/")[:-1]
            for depth in range(len(folders)):
                conftests += await base.text("/".join([*folders[:depth], file.name])) + "\n"
        reason = await asyncio.to_thread(self.patch.tampering, conftests)
        if reason := reason or (await asyncio.to_thread(self.patch.emptiness) if as_fix else None):
            raise Rejected(reason)

    async def with_tests(self, commit: str, tests_from: str) -> str:
        take = {file.path: tests_from for file in self.patch.tests}
        return await self.bench.mirror.compose(commit, take=take, write={}) if take else commit

    async def run(self, commit: str, selection: Selection, where: str) -> SuiteRun:
        return self.finished(await self.ground.tester.run(commit, selection), where)

    def note_commands(self, run: SuiteRun) -> None:
        self.proof.commands = list(dict.fromkeys([*self.proof.commands, *run.commands]))

    def finished(self, run: SuiteRun, where: str) -> SuiteRun:
        self.note_commands(run)
        if run.problem:
            raise Rejected(f"On {where}, the tests {run.problem}.", run.output)
        if run.silent:
            code = run.exit_codes[run.silent[0]]
            raise Rejected(f"On {where}, the tests exited early (status {code}) and left no results.", run.output)
        return run

    async def excuse(self, worse: dict[str, Harm], run: SuiteRun, commit: str, *, whole_suite: bool = True) -> None:
        """Rejects the patch unless all these tests behave no better on the base."""
        flaky, excuses = self.ground.flaky, Excuses()
        if suspects := worse.keys() - flaky:
            excuses = await find_excuses(self.ground.tester, self.before, suspects, commit)
        flaky |= excuses.flaky
        excused = flaky if whole_suite else flaky | excuses.need_others
        self.proof.flaky = sorted({*self.proof.flaky, *(worse.keys() & flaky)})
        self.proof.failing = [test for test in self.proof.failing if test not in excused]
        if real := {test: how for test, how in worse.items() if test not in excused}:
            self.proof.regressed = list(real)
            output = failures(run.cases[test] for test in real if test in run.cases)
            raise Rejected(_harm_in_words(real, self.before), output or run.output)

    def count(self, cases: Cases) -> None:
        own = {case.id for case in self.failing_on_base}
        old = {test for test, case in self.before.items() if case.failed} - own
        self.proof.failing = [case.id for case in cases.values() if case.failed and case.id not in old]
        self.proof.passed = sum(case.passed for case in cases.values())
        self.proof.not_run = sum(case.outcome == "skipped" for case in cases.values())


def _harm_in_words(worse: dict[str, Harm], known: Collection[str]) -> str:
    how = next(iter(worse.values()))
    tests = [test for test in worse if worse[test] == how]
    if how != "fails":
        return f"With the patch, an existing test {how}: {some(tests)}. All that ran before must still run."
    if unloadable := [test for test in tests if any(old.startswith(f"{test}::") for old in known)]:
        return f"The patch breaks {some(unloadable)}, which no longer loads."
    if any(test in known for test in tests):
        return f"The patch breaks {some(test for test in tests if test in known)}, which did not fail before."
    return f"A new test fails on the patch: {some(tests)}."
