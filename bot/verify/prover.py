"""The proof that a fix is real. docs/proof.md describes it."""

import asyncio
from functools import partial

from bot.gates.evidence import CheckResult, Proof
from bot.gates.proof import some
from bot.verify.bench import Bench
from bot.verify.inspection.frozen import Rules
from bot.verify.runners.running import Tester
from bot.verify.runners.suites import find_suites
from bot.verify.steps.baseline import load_baseline
from bot.verify.steps.green import green, repeat
from bot.verify.steps.no_harm import no_harm
from bot.verify.steps.red import red
from bot.verify.steps.trial import Ground, Rejected, Trial
from bot.verify.trees import Tree


class Prover:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._ground: Ground | None = None
        self._preparing = asyncio.Lock()

    async def prepare(self) -> str:
        """Runs or loads the baseline, and says what the agent should know about the tests."""
        ground = await self._prepared()
        cases = ground.baseline.cases.values()
        failing = [case.id for case in cases if case.failed]
        lines = [f"Run the tests with: {plan}" for plan in ground.tester.plans]
        lines.append(f"Test files are those that match: {' '.join(ground.rules.globs)}. All else is the fix.")
        if any(case.name for case in cases):
            lines.append(f"Before any change, {sum(case.passed for case in cases)} of {len(cases)} tests pass.")
        if failing:
            lines.append(f"Already failing, and not held against you: {some(failing, 10)}.")
        return "\n".join(lines)

    async def prove(self, head: str) -> Proof:
        trial = await Trial.of(await self._prepared(), head)
        try:
            await trial.inspect(as_fix=True)
            await red(trial)
            await green(trial)
            await no_harm(trial, meanwhile=partial(repeat, trial))
        except Rejected as rejection:
            return trial.proof.model_copy(update={"reason": rejection.reason, "output": rejection.output})
        if trial.doubts:
            return trial.proof.model_copy(update={"status": "needs_review", "reason": " ".join(trial.doubts)})
        tests = trial.proof.green
        fail = "hang" if trial.patience else "fail"
        verbs = (f"{fail}s", "passes") if len(tests) == 1 else (fail, "pass")
        reason = f"{some(tests)} {verbs[0]} without the fix and {verbs[1]} with it, and no other test got worse."
        return trial.proof.model_copy(update={"status": "proven", "reason": reason})

    async def regressions(self, head: str) -> CheckResult:
        """For a change that fixes no bug: its tests pass, and it does no harm."""
        trial = await Trial.of(await self._prepared(), head)
        try:
            await trial.inspect(as_fix=False)
            if trial.patch.tests:
                await green(trial)
            await no_harm(trial)
        except Rejected as rejection:
            return CheckResult(passed=False, reason=rejection.reason, output=rejection.output)
        edited = [f"It edits {some(trial.patch.edits)}; the base's version passes too."] if trial.patch.edits else []
        return CheckResult(passed=True, reason=" ".join(["No test got worse.", *edited, *trial.doubts]))

    async def _prepared(self) -> Ground:
        async with self._preparing:
            if not self._ground:
                bench = self._bench
                tree = await Tree.of(bench.mirror, bench.base)
                plans = await find_suites(bench.repo, tree)
                reaches, folders = [plan.reach for plan in plans], {plan.folder for plan in plans}
                rules = await Rules.of(tree, bench.repo.test_globs, reaches, folders)
                baseline = await load_baseline(Tester(bench, tree, plans))
                self._ground = Ground(rules, Tester(bench, tree, plans, baseline.status_only), baseline)
            return self._ground
