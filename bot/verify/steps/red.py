"""Red: on the base, a new or edited test runs and fails, and not for want of a name."""

import asyncio
from dataclasses import replace

from bot.gates.proof import Case
from bot.verify.inspection.patches import loosening
from bot.verify.runners.running import SuiteRun
from bot.verify.steps.trial import Rejected, Trial, failures

# A run of the base hangs if it takes this many seconds and baselines, and the patch needs a fraction of that.
HANG_SECONDS, HANG_BASELINES, HANG_FRACTION = 30, 10, 1 / 3


async def red(trial: Trial) -> None:
    trial.red_tree = await trial.with_tests(trial.bench.base, trial.head)
    trial.on_base = await _run_red(trial)
    trial.failing_on_base, objections = await asyncio.to_thread(_sort_failures, trial)
    trial.proof.red = [case.id for case in trial.failing_on_base]
    trial.proof.red_output = failures(trial.failing_on_base)
    if trial.failing_on_base:
        return
    if objections:
        case, objection = objections[0]
        remedy = "That reproduces no bug: show the wrong behaviour through what the base already has."
        raise Rejected(f"{case.id} fails on the base only because {objection}. {remedy}", failures([case]))
    if trial.patch.edits:
        raise Rejected(f"{loosening(trial.patch.edits)} No changed test fails on the base, so nothing is reproduced.")
    new = [case for case in trial.on_base.cases.values() if case.id not in trial.patch.expected]
    ran = any(not case.file or case.file in trial.sceptic.tests for case in trial.on_base.cases.values())
    if (trial.patch.runnable and not ran) or (new and all(case.outcome == "skipped" for case in new)):
        reason = "No new test ran on the base: it is skipped, or the test command does not collect it."
        raise Rejected(reason, trial.on_base.output)
    raise Rejected("The new or edited test passes on the base, so it does not reproduce the bug. Make it fail there.")


async def _run_red(trial: Trial) -> SuiteRun:
    limit = min(trial.bench.suite_seconds, HANG_SECONDS + HANG_BASELINES * trial.ground.baseline.seconds)
    run = await trial.ground.tester.run(trial.red_tree, replace(trial.selection, seconds=limit))
    if run.timed_out:
        green = await trial.run(trial.head, trial.selection, "the patch")
        if green.seconds <= limit * HANG_FRACTION and (hung := await asyncio.to_thread(_hung, trial, green, limit)):
            trial.patience = limit
            planted = [Case(path, path, "", "failed") for path in green.planted]
            return SuiteRun(cases={case.id: case for case in hung}, canaries=planted)
        if limit < trial.bench.suite_seconds:
            run = await trial.ground.tester.run(trial.red_tree, trial.selection)
    return trial.finished(run, "the base")


def _hung(trial: Trial, green: SuiteRun, limit: float) -> list[Case]:
    """The new and edited tests, as failures. A run that was stopped does not say which of them it was in."""
    text, cases = f"The run did not finish in {limit:.0f} s.", list(green.cases.values())
    written = (
        case
        for case in cases
        if not case.name or case.id not in trial.patch.expected or trial.sceptic.was_written(case)
    )
    hung = [replace(case, outcome="failed", text=text) for case in written if case.outcome != "skipped"]
    return [case for case in hung if trial.sceptic.objection(case, cases)] or hung


def _sort_failures(trial: Trial) -> tuple[list[Case], list[tuple[Case, str]]]:
    cases = list(trial.on_base.cases.values())
    failed = [case for case in cases if case.failed and _is_new(trial, case)]
    judged = [(case, trial.sceptic.objection(case, cases)) for case in failed]
    return [case for case, why in judged if not why], [(case, why) for case, why in judged if why]


def _is_new(trial: Trial, case: Case) -> bool:
    """Whether the patch's tests brought this failure, as opposed to one that the base always had."""
    expected = trial.patch.expected
    always = case.id in trial.ground.flaky or (case.id in expected and expected[case.id].failed)
    return not always or not case.file or trial.sceptic.was_written(case)
