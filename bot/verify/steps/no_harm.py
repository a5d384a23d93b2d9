"""No harm: with the base's tests, all that passed still passes."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from bot.gates.proof import harm, some
from bot.tasks import cancel
from bot.verify.runners.running import Selection
from bot.verify.steps.trial import EXPECTATION, Trial

COVERAGE_TOO_LOW = re.compile(r"coverage.*(threshold|not reached|fail.under)", re.I)


async def no_harm(trial: Trial, meanwhile: Callable[[], Awaitable[None]] | None = None) -> None:
    """The suite takes longest, so a step may run beside it."""
    tree = await trial.with_tests(trial.head, trial.bench.base)
    suite = asyncio.create_task(trial.ground.tester.run(tree, Selection()))
    try:
        if meanwhile:
            await meanwhile()
        run = trial.finished(await suite, "the patch")
    finally:
        await cancel(suite)
    trial.count(run.cases)
    worse = harm(trial.before, run.cases)
    # The base's version of a test that reproduces the bug expected the bug.
    families = {case.family for case in trial.reproducing}
    changed = [test for test, how in worse.items() if how == "fails" and run.cases[test].family in families]
    await trial.excuse({test: how for test, how in worse.items() if test not in changed}, run, tree)
    trial.proof.regressed = changed
    trial.proof.failing = [test for test in trial.proof.failing if test not in changed]
    if changed and not trial.doubts:
        trial.doubts.append(EXPECTATION.format(some(changed)))
    # The base's tests cannot be expected to cover the fix.
    explained = worse or COVERAGE_TOO_LOW.search(run.output)
    if not explained and any(run.exit_codes[index] for index in trial.ground.baseline.clean):
        trial.doubts.append("No test fails, yet the test command now exits with an error.")
    if trial.reproducing and not any(case.name for case in trial.reproducing):
        trial.doubts.append(
            "The test command fails without the fix and passes with it, but it gives only an exit status, so I "
            "cannot see which tests ran. With {junit} in `test` I could, or with pytest, which runs unittest "
            "suites too."
        )
