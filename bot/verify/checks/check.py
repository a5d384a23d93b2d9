"""A goal's check: one command, run on the patch with the base's tests, configuration and scripts."""

import asyncio
import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from bot.gates.evidence import CheckResult
from bot.gates.proof import some
from bot.verify.bench import Bench
from bot.verify.checks.metric import find_metric
from bot.verify.checks.rules import check_rules
from bot.verify.inspection.edits import find_edits
from bot.verify.inspection.frozen import Breach, Rules
from bot.verify.inspection.sections import SHARED, restore_sections
from bot.verify.inspection.tricks import find_trick
from bot.verify.runners.reach import follow
from bot.verify.runners.results import excerpt
from bot.verify.runners.running import unfinished
from bot.verify.runners.suites import INVOCATION
from bot.verify.trees import File, Tree
from bot.workspace.projects import JAVASCRIPT_TEST, PYTHON_TEST, matching

NOT_THERE = re.compile(
    r"No rule to make target .*'\.  Stop|no makefile found|Missing script: .*|python[\d.]*: No module named .*"
)
CRASH = re.compile(r"^Traceback \(most recent call last\)|^Node\.js v\d", re.M)


class Check:
    def __init__(
        self,
        bench: Bench,
        command: str,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        allow: Sequence[str] = (),
        seconds: float,
    ) -> None:
        self._bench, self._command, self._seconds = bench, command, seconds
        self._at_least, self._at_most = at_least, at_most
        self._allowed = GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in allow)

    async def frozen(self) -> list[str]:
        """The base's files that a patch cannot change for the check: scripts and configuration first, then tests."""
        base = await Tree.of(self._bench.mirror, self._bench.base)
        rules = await check_rules(base, self._bench.repo.test_globs, await follow(base, self._command), [])
        emptied = [File(path, "modified", await base.text(path), "") for path in SHARED if path in base.files]
        shared = {file.path for file in emptied if restore_sections(file, rules.sections, rules.commands) is not None}

        def listed() -> list[str]:
            paths = (path for path in base.files if path in shared or rules.kind(path) or rules.is_test(path))
            free = self._allowed.match_file
            return sorted((p for p in paths if not free(p)), key=lambda p: (p not in rules.files, rules.is_test(p), p))

        return await asyncio.to_thread(listed)

    async def run(self, head: str) -> CheckResult:
        bench = self._bench
        base = await Tree.of(bench.mirror, bench.base)
        reach = await follow(base, self._command)
        patch = [file for file in await base.patch(head) if not self._allowed.match_file(file.path)]
        rules = await check_rules(base, bench.repo.test_globs, reach, patch)
        breaches = await asyncio.to_thread(_breaches, rules, patch)
        restored = [breach.path for breach in breaches]
        if any(re.search(pattern, reach.text) for pattern in INVOCATION.values()):
            kept = [file for file in patch if file.path not in restored]
            if trick := await asyncio.to_thread(_trick, rules, kept):
                return CheckResult(
                    passed=False, reason=f"The patch {trick}, so the check shows nothing.", restored=restored
                )
        if breaches:
            take = {breach.path: bench.base for breach in breaches if breach.repaired is None}
            write = {breach.path: breach.repaired.encode() for breach in breaches if breach.repaired is not None}
            head = await bench.mirror.compose(head, take=take, write=write)
        async with bench.slots, bench.environment.checkout(head) as checkout:
            ran = await checkout.run(f"(\n{self._command}\n)", timeout=self._seconds)
        absent = [
            path for path in reach.scripts & rules.files.keys() - base.files if not self._allowed.match_file(path)
        ]
        result = self._judge(ran.output, ran.exit_code, ran.problem, absent)
        if restored:
            result.reason += f" It ran with {some(restored)} as on the base, so those edits are unchecked."
            result.reason += " Only --allow frees such files."
        return result.model_copy(
            update={"exit_code": ran.exit_code, "output": excerpt(ran.output), "restored": restored}
        )

    def _judge(self, output: str, code: int | None, problem: str | None, absent: Sequence[str]) -> CheckResult:
        if problem:
            return _broken(f"it {unfinished(problem)}")
        if code and absent and any(path.rpartition("/")[2] in output for path in absent):
            return _broken(f"{some(absent)} is not in the repository")
        if code in (126, 127):
            return _broken(f"a command in it was not found or is not executable (exit status {code})")
        if code and (missing := NOT_THERE.search(output[-2000:])):
            return _broken(missing[0][:200])
        if self._at_least is None and self._at_most is None:
            return CheckResult(
                passed=not code, reason=f"The check {'fails' if code else 'passes'} (exit status {code})."
            )
        return self._measure(output, code)

    def _measure(self, output: str, code: int | None) -> CheckResult:
        metric = None if code and CRASH.search(output[-100_000:]) else find_metric(output)
        if metric is None:
            return _broken(f"it gave no number to compare (exit status {code})")
        gives = f"The check gives {metric:.10g}"
        # grep -c exits with 1 when it counts nothing.
        if code and not (code == 1 and output.strip() == "0" and "grep" in self._command):
            reason = (
                f"{gives} but exits with {code}, which is a failure. End it with `|| true` to judge the number alone."
            )
        elif self._at_least is not None and metric < self._at_least:
            reason = f"{gives}, and the goal is at least {self._at_least:.10g}."
        elif self._at_most is not None and metric > self._at_most:
            reason = f"{gives}, and the goal is at most {self._at_most:.10g}."
        else:
            return CheckResult(passed=True, reason=f"{gives}, which meets the goal.", metric=metric)
        return CheckResult(passed=False, reason=reason, metric=metric)


def _broken(cause: str) -> CheckResult:
    return CheckResult(passed=False, runnable=False, reason=f"The check cannot run: {cause}.")


def _breaches(rules: Rules, patch: Sequence[File]) -> list[Breach]:
    found = []
    for file in patch:
        if breach := rules.breach(file):
            found.append(breach)
        elif rules.is_test(file.path) and not _only_gains(file):
            found.append(Breach(file.path, "changes an existing test"))
    return found


def _only_gains(file: File) -> bool:
    """A file of tests may gain tests, and a conftest fixtures. One more row of data may excuse a failure."""
    holds_tests = bool(matching([file.path], PYTHON_TEST, JAVASCRIPT_TEST))
    may_gain = holds_tests or file.name == "conftest.py"
    return file.status == "added" or (may_gain and not find_edits(file, holds_tests=holds_tests))


def _trick(rules: Rules, patch: Sequence[File]) -> str | None:
    tricks = (find_trick(file, in_tests=rules.is_test(file.path), status_only=True) for file in patch)
    return next(filter(None, tricks), None)
