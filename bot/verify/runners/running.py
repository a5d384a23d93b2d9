"""Runs tests on a commit, each suite in a fresh sandbox."""

import asyncio
import secrets
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import resources

from bot import limits
from bot.errors import LoopbotError
from bot.gates.proof import Case
from bot.verify.bench import Bench
from bot.verify.runners.canary import canary
from bot.verify.runners.invocation import REPORTER, off_the_way, results_path, shell_line, shown_line
from bot.verify.runners.results import Reader, by_id, excerpt
from bot.verify.runners.suites import Plan
from bot.verify.trees import Tree, inside
from bot.workspace.checkout import Checkout
from bot.workspace.projects import JAVASCRIPT_TEST, PYTHON_TEST, matching


@dataclass(frozen=True)
class Selection:
    """Which tests to run: by default, all."""

    files: Sequence[str] = ()
    only: Sequence[Case] = ()
    canaries: Mapping[str, str] = field(default_factory=dict)  # the files that get one, with their text
    seconds: float | None = None  # in place of the suite's time limit


@dataclass
class SuiteRun:
    cases: dict[str, Case] = field(default_factory=dict)
    canaries: list[Case] = field(default_factory=list)
    exit_codes: dict[int, int | None] = field(default_factory=dict)  # by suite
    silent: list[int] = field(default_factory=list)  # suites that left no results file
    problem: str = ""  # completes "The tests ..."
    output: str = ""
    planted: list[str] = field(default_factory=list)  # the files that got a canary
    commands: list[str] = field(default_factory=list)
    seconds: float = 0  # of the slowest suite
    timed_out: bool = False


@dataclass
class Tester:
    bench: Bench
    base: Tree
    plans: Sequence[Plan]
    status_only: Sequence[int] = ()  # suites that left no results on the base
    canary: str = field(default_factory=lambda: f"test_{secrets.token_hex(6)}")

    async def run(self, commit: str, selection: Selection) -> SuiteRun:
        run = SuiteRun()
        cases: list[Case] = []
        known = await self.base.files_at(commit)
        if not all(any(plan.owns(file) for plan in self.plans) for file in selection.files):
            selection = replace(selection, files=())  # such as a text file of doctests
        for index, plan in enumerate(self.plans):
            if not run.problem and (not selection.files or any(map(plan.owns, selection.files))):
                async with self.bench.slots, self.bench.environment.checkout(commit, for_edits=False) as checkout:
                    cases += await self._suite(index, checkout, selection, known, run)
        run.canaries = [case for case in cases if self.canary in case.name]
        run.cases = await asyncio.to_thread(by_id, (case for case in cases if self.canary not in case.name))
        return run

    async def _suite(
        self, index: int, checkout: Checkout, selection: Selection, known: frozenset[str], run: SuiteRun
    ) -> list[Case]:
        plan, scratch = self.plans[index], str(checkout.scratch)
        path = None if index in self.status_only else results_path(plan, scratch)
        files = [file for file in selection.files if plan.owns(file)]
        if not files and not plan.runner and "{tests}" in plan.line:
            files = list(filter(plan.owns, await asyncio.to_thread(matching, known, PYTHON_TEST, JAVASCRIPT_TEST)))
        if path:
            await self._equip(plan, checkout, selection, run)
        far = await asyncio.to_thread(off_the_way, files, known) if files and plan.runner == "pytest" else []
        only = [case for case in selection.only if plan.owns(case.file)]
        line = shell_line(plan, scratch, files, only, [f"{checkout.root}/{folder}" for folder in far])
        limit, start = selection.seconds or self.bench.suite_seconds, time.monotonic()
        result = await checkout.run(line, timeout=limit)
        run.seconds = max(run.seconds, time.monotonic() - start)
        run.commands.append(shown_line(plan, files))
        run.output, run.exit_codes[index] = excerpt(f"{run.output}\n{result.output}"), result.exit_code
        if result.problem:
            run.problem, run.timed_out = unfinished(result.problem), "timed out" in result.problem
        elif not path:
            return [Case(f"`{plan}`", "", "", "failed" if result.exit_code else "passed", run.output)]
        elif (await checkout.run(f"test -e {shlex.quote(inside(str(checkout.root), path))}", timeout=30)).exit_code:
            run.silent.append(index)
        else:
            return await _read(checkout, path, Reader(plan, str(checkout.root), known), run)
        return []

    async def _equip(self, plan: Plan, checkout: Checkout, selection: Selection, run: SuiteRun) -> None:
        if plan.runner == "node":
            reporter = resources.files("bot.verify.runners").joinpath("node_reporter.mjs").read_bytes()
            await checkout.write(f"{checkout.scratch}/{REPORTER}", reporter)
        paths = sorted(filter(plan.owns, selection.canaries))
        # pytest runs all files in one process, and may be set to stop at the first failure.
        for path in paths[-1:] if plan.runner == "pytest" else paths:
            if code := canary(plan.runner, selection.canaries[path], self.canary):
                await checkout.write(path, await checkout.read(path, limits.OUTPUT) + code.encode())
                run.planted.append(path)


def unfinished(problem: str) -> str:
    return f"did not finish: {problem[0].lower()}{problem[1:].rstrip('.')}"


async def _read(checkout: Checkout, path: str, reader: Reader, run: SuiteRun) -> list[Case]:
    try:
        data = await checkout.read(path, limits.JUNIT)
        if data:
            return await asyncio.to_thread(reader.read, data, as_json=path.endswith(".json"))
        run.problem = "ended early and left an empty results file"
    except LoopbotError:
        run.problem = f"left a results file that is larger than {limits.JUNIT // limits.MB} MB or cannot be read"
    except ValueError as error:
        run.problem = f"left a malformed results file ({str(error)[:100]})"
    return []
