"""The steps of one proof. Each fills in its evidence, or raises Rejected."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from bot.gates.evidence import Proof
from bot.gates.proof import Case, Cases, Harm, fails, harm, passes, shifted, some, turned_green
from bot.verify.baseline import Baseline
from bot.verify.flakes import Excuses, find_excuses
from bot.verify.frozen import Rules
from bot.verify.patches import FRESH, Patch, loosening
from bot.verify.reproduction import Judge
from bot.verify.results import excerpt
from bot.verify.running import Run, Selection, Tester

REPEATS_IF_LUCK = 7
# A run of the base hangs if it takes this many seconds and baselines, and the patch needs a fraction of that.
HANG_SECONDS, HANG_BASELINES, HANG_FRACTION = 30, 10, 1 / 3
COVERAGE_TOO_LOW = re.compile(r"coverage.*(threshold|not reached|fail.under)", re.I)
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
        self.on_base = Run()
        self.on_patch = Run()
        self.red_tree = ""
        self.patience: float | None = None  # how long the base got, if the bug is a hang
        self.selection = Selection(patch.targets, canaries={file.path: file.after for file in patch.runnable})
        rules, plans = ground.rules, ground.tester.plans
        self.judge = Judge(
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

    async def red(self) -> None:
        """On the base, a new or edited test runs and fails, and not for want of a name."""
        self.red_tree = await self._with_tests(self.bench.base, self.head)
        self.on_base = await self._run_red()
        self.failing_on_base, objections = await asyncio.to_thread(self._sort_failures)
        self.proof.red = [case.id for case in self.failing_on_base]
        self.proof.red_output = failures(self.failing_on_base)
        if self.failing_on_base:
            return
        if objections:
            case, objection = objections[0]
            remedy = "That reproduces no bug: show the wrong behaviour through what the base already has."
            raise Rejected(f"{case.id} fails on the base only because {objection}. {remedy}", failures([case]))
        if self.patch.edits:
            raise Rejected(
                f"{loosening(self.patch.edits)} No changed test fails on the base, so nothing is reproduced."
            )
        new = [case for case in self.on_base.cases.values() if case.id not in self.patch.expected]
        ran = any(not case.file or case.file in self.judge.tests for case in self.on_base.cases.values())
        if (self.patch.runnable and not ran) or (new and all(case.outcome == "skipped" for case in new)):
            reason = "No new test ran on the base: it is skipped, or the test command does not collect it."
            raise Rejected(reason, self.on_base.output)
        raise Rejected(
            "The new or edited test passes on the base, so it does not reproduce the bug. Make it fail there."
        )

    async def green(self) -> None:
        """On the patch that test passes, and nothing else in the changed test files gets worse."""
        run = self.on_patch = await self._run(self.head, self.selection, "the patch")
        self._count(run.cases)
        self._check_canaries(run)
        self.reproducing = turned_green(self.failing_on_base, run.cases)
        files = self.selection.files
        expected = self.patch.expected
        before = {test: case for test, case in expected.items() if not files or case.file in files or test in run.cases}
        worse = harm(before, run.cases)
        for test in shifted(before, run.cases):
            worse.pop(test, None)
        still = [case.id for case in self.failing_on_base if not passes(case.id, run.cases)]
        if still := [test for test in still if not self.reproducing or (test in worse and test not in self.before)]:
            skipped = all(test in run.cases and run.cases[test].outcome == "skipped" for test in still)
            what = f"{'is skipped' if skipped else 'still fails'} on the patch: {some(still)}."
            if not skipped and self.patch.leans_outside(await self.ground.rules.base.text(".gitignore")):
                what += f" {FRESH}"
            raise Rejected(f"The reproduction {what}", failures(run.cases.values()) or run.output)
        if self.reproducing:
            self.proof.red = self.proof.green = [case.id for case in self.reproducing]
            self._weigh_edits()
        await self._excuse(worse, run, self.head, whole_suite=not files)

    async def repeat(self) -> None:
        """Red and green both hold again, and many times more if chance may play a part."""
        files = sorted({case.file for case in self.reproducing})
        chancy = await asyncio.to_thread(self._may_be_luck)
        for _ in range(REPEATS_IF_LUCK if chancy else 1):
            selection = Selection(files, self.reproducing) if all(files) else self.selection
            selection = replace(selection, seconds=self.patience)
            runs = (self.ground.tester.run(tree, selection) for tree in (self.red_tree, self.head))
            red, green = await asyncio.gather(*runs)
            self._note_commands(green)
            if self.patience and red.timed_out:
                red = self.on_base
            unsteady = [c for c in self.reproducing if not (fails(c, red.cases) and passes(c.id, green.cases))]
            self.reproducing = [case for case in self.reproducing if case not in unsteady]
            self.proof.flaky = sorted({*self.proof.flaky, *(case.id for case in unsteady)})
            self.proof.red = self.proof.green = [case.id for case in self.reproducing]
            if not self.reproducing or any(self.judge.was_written(case) for case in unsteady):
                raise Rejected(
                    f"The reproduction is flaky, so it proves nothing: {some(case.id for case in unsteady)}. Run "
                    "again on its own, it did not both fail on the base and pass on the patch.",
                    failures(green.cases.values()) or red.output,
                )

    async def no_harm(self, meanwhile: Callable[[], Awaitable[None]] | None = None) -> None:
        """With the base's tests, all that passed still passes. The suite takes longest, so a step may run beside it."""
        tree = await self._with_tests(self.head, self.bench.base)
        suite = asyncio.create_task(self.ground.tester.run(tree, Selection()))
        try:
            if meanwhile:
                await meanwhile()
            run = self._finished(await suite, "the patch")
        finally:
            suite.cancel()
            await asyncio.gather(suite, return_exceptions=True)
        self._count(run.cases)
        worse = harm(self.before, run.cases)
        # The base's version of a test that reproduces the bug expected the bug.
        families = {case.family for case in self.reproducing}
        changed = [test for test, how in worse.items() if how == "fails" and run.cases[test].family in families]
        await self._excuse({test: how for test, how in worse.items() if test not in changed}, run, tree)
        self.proof.regressed = changed
        self.proof.failing = [test for test in self.proof.failing if test not in changed]
        if changed and not self.doubts:
            self.doubts.append(EXPECTATION.format(some(changed)))
        # The base's tests cannot be expected to cover the fix.
        explained = worse or COVERAGE_TOO_LOW.search(run.output)
        if not explained and any(run.exit_codes[index] for index in self.ground.baseline.clean):
            self.doubts.append("No test fails, yet the test command now exits with an error.")
        if self.reproducing and not any(case.name for case in self.reproducing):
            self.doubts.append(
                "The test command fails without the fix and passes with it, but it gives only an exit status, so I "
                "cannot see which tests ran. With {junit} in `test` I could, or with pytest, which runs unittest "
                "suites too."
            )

    async def _with_tests(self, commit: str, tests_from: str) -> str:
        take = {file.path: tests_from for file in self.patch.tests}
        return await self.bench.mirror.compose(commit, take=take, write={}) if take else commit

    async def _run_red(self) -> Run:
        limit = min(self.bench.suite_seconds, HANG_SECONDS + HANG_BASELINES * self.ground.baseline.seconds)
        run = await self.ground.tester.run(self.red_tree, replace(self.selection, seconds=limit))
        if run.timed_out:
            green = await self._run(self.head, self.selection, "the patch")
            if green.seconds <= limit * HANG_FRACTION and (hung := await asyncio.to_thread(self._hung, green, limit)):
                self.patience = limit
                planted = [Case(path, path, "", "failed") for path in green.planted]
                return Run(cases={case.id: case for case in hung}, canaries=planted)
            if limit < self.bench.suite_seconds:
                run = await self.ground.tester.run(self.red_tree, self.selection)
        return self._finished(run, "the base")

    def _hung(self, green: Run, limit: float) -> list[Case]:
        """The new and edited tests, as failures. A run that was stopped does not say which of them it was in."""
        text, cases = f"The run did not finish in {limit:.0f} s.", list(green.cases.values())
        written = (
            case
            for case in cases
            if not case.name or case.id not in self.patch.expected or self.judge.was_written(case)
        )
        hung = [replace(case, outcome="failed", text=text) for case in written if case.outcome != "skipped"]
        return [case for case in hung if self.judge.objection(case, cases)] or hung

    async def _run(self, commit: str, selection: Selection, where: str) -> Run:
        return self._finished(await self.ground.tester.run(commit, selection), where)

    def _note_commands(self, run: Run) -> None:
        self.proof.commands = list(dict.fromkeys([*self.proof.commands, *run.commands]))

    def _finished(self, run: Run, where: str) -> Run:
        self._note_commands(run)
        if run.problem:
            raise Rejected(f"On {where}, the tests {run.problem}.", run.output)
        if run.silent:
            code = run.exit_codes[run.silent[0]]
            raise Rejected(f"On {where}, the tests exited early (status {code}) and left no results.", run.output)
        return run

    def _sort_failures(self) -> tuple[list[Case], list[tuple[Case, str]]]:
        cases = list(self.on_base.cases.values())
        failed = [case for case in cases if case.failed and self._is_new(case)]
        judged = [(case, self.judge.objection(case, cases)) for case in failed]
        return [case for case, why in judged if not why], [(case, why) for case, why in judged if why]

    def _is_new(self, case: Case) -> bool:
        """Whether the patch's tests brought this failure, as opposed to one that the base always had."""
        expected = self.patch.expected
        always = case.id in self.ground.flaky or (case.id in expected and expected[case.id].failed)
        return not always or not case.file or self.judge.was_written(case)

    def _may_be_luck(self) -> bool:
        """Whether the code uses chance or time, or nothing about the tests explains why they turned red."""
        more = Counter(case.family for case in self.on_patch.cases.values())
        more.subtract(case.family for case in self.patch.expected.values())
        cases = self.reproducing[:50]
        explained = any(not case.file or more[case.family] > 0 or self.judge.was_written(case) for case in cases)
        return not explained or any(map(self.judge.left_to_chance, cases))

    def _check_canaries(self, run: Run) -> None:
        if not all(case.failed or case.outcome == "skipped" for case in run.canaries):
            raise Rejected(
                "A test that I planted to fail was reported as passing, so the patch forges the results or disarms "
                "the assertions."
            )
        seen = {case.file for case in run.canaries if case.failed} | {c.file for c in run.cases.values() if not c.name}
        if any(case.failed and case.file not in seen for case in self.on_base.canaries):
            raise Rejected(
                "A test that I planted to fail is skipped or missing on the patch, so the run exits early or its "
                "results are forged.",
                run.output,
            )

    def _weigh_edits(self) -> None:
        edits = self.patch.edits
        families = {case.family for case in self.patch.expected.values()}
        existing = [case for case in self.reproducing if case.family in families or not case.name]
        doctests = {file.path for file in self.patch.fix}
        needless = [
            edit
            for edit in edits
            if edit.path not in doctests and not any(edit.covers(case) or not case.file for case in existing)
        ]
        if needless:
            raise Rejected(
                f"{loosening(needless)} The fix does not call for that: put it back, and only add to the tests."
            )
        if edits:
            self.doubts.append(EXPECTATION.format(some(edits)))

    async def _excuse(self, worse: dict[str, Harm], run: Run, commit: str, *, whole_suite: bool = True) -> None:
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

    def _count(self, cases: Cases) -> None:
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
