"""Runs tests on a commit, each suite in a fresh sandbox."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

from bot import limits
from bot.errors import LoopbotError
from bot.gates.proof import Case
from bot.verify.bench import Bench
from bot.verify.canary import canary
from bot.verify.invocation import REPORTER, results_path, shell_line
from bot.verify.results import Reader, by_id, excerpt
from bot.verify.suites import JAVASCRIPT_TEST, PYTHON_TEST, Plan
from bot.workspace.checkout import Checkout


@dataclass(frozen=True)
class Selection:
    """Which tests to run: by default, all."""

    files: Sequence[str] = ()
    only: Sequence[Case] = ()
    canaries: Mapping[str, str] = field(default_factory=dict)  # the files that get one, with their text


@dataclass
class Run:
    cases: dict[str, Case] = field(default_factory=dict)
    canaries: list[Case] = field(default_factory=list)
    exit_codes: dict[int, int | None] = field(default_factory=dict)  # by suite
    silent: list[int] = field(default_factory=list)  # suites that left no results file
    problem: str = ""  # completes "The tests ..."
    output: str = ""


@dataclass
class Tester:
    bench: Bench
    plans: Sequence[Plan]
    status_only: Sequence[int] = ()  # suites that left no results on the base
    canary: str = field(default_factory=lambda: f"test_{secrets.token_hex(6)}")

    async def run(self, commit: str, selection: Selection) -> Run:
        run = Run()
        cases: list[Case] = []
        known = frozenset(await self.bench.mirror.files(commit))
        for index, plan in enumerate(self.plans):
            if not run.problem and (not selection.files or any(map(plan.owns, selection.files))):
                async with self.bench.slots, self.bench.environment.checkout(commit) as checkout:
                    cases += await self._suite(index, checkout, selection, known, run)
        run.canaries = [case for case in cases if self.canary in case.name]
        run.cases = await asyncio.to_thread(by_id, (case for case in cases if self.canary not in case.name))
        return run

    async def _suite(
        self, index: int, checkout: Checkout, selection: Selection, known: frozenset[str], run: Run
    ) -> list[Case]:
        plan, scratch = self.plans[index], str(checkout.scratch)
        path = None if index in self.status_only else results_path(plan, scratch)
        files = [file for file in selection.files if plan.owns(file)]
        if not files and not plan.runner and "{tests}" in plan.line:
            files = sorted(f for f in known if plan.owns(f) and (PYTHON_TEST.search(f) or JAVASCRIPT_TEST.search(f)))
        if path:
            await self._equip(plan, checkout, selection)
        line = shell_line(plan, scratch, files, [case for case in selection.only if plan.owns(case.file)])
        result = await checkout.run(line, timeout=self.bench.suite_seconds)
        run.output, run.exit_codes[index] = excerpt(f"{run.output}\n{result.output}"), result.exit_code
        if result.problem:
            run.problem = unfinished(result.problem)
        elif not path:
            return [Case(f"`{plan}`", "", "", "failed" if result.exit_code else "passed", run.output)]
        elif (await checkout.run(f"test -e {path}", timeout=30)).exit_code:
            run.silent.append(index)
        else:
            return await _read(checkout, path, Reader(plan, str(checkout.root), known), run)
        return []

    async def _equip(self, plan: Plan, checkout: Checkout, selection: Selection) -> None:
        if plan.runner == "node":
            reporter = resources.files("bot.verify").joinpath("node_reporter.mjs").read_bytes()
            await checkout.write(f"{checkout.scratch}/{REPORTER}", reporter)
        paths = sorted(filter(plan.owns, selection.canaries))
        # pytest runs all files in one process, and may be set to stop at the first failure.
        for path in paths[-1:] if plan.runner == "pytest" else paths:
            if code := canary(plan.runner, selection.canaries[path], self.canary):
                await checkout.write(path, await checkout.read(path, limits.OUTPUT) + code.encode())


def unfinished(problem: str) -> str:
    return f"did not finish: {problem[0].lower()}{problem[1:].rstrip('.')}"


async def _read(checkout: Checkout, path: str, reader: Reader, run: Run) -> list[Case]:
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
