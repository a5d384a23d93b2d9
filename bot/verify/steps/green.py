"""Green: on the patch that test passes, more than once, and nothing beside it gets worse."""

import asyncio
from collections import Counter
from dataclasses import replace

from bot.gates.proof import fails, harm, passes, shifted, some, turned_green
from bot.verify.inspection.patches import FRESH, loosening
from bot.verify.runners.running import Selection, SuiteRun
from bot.verify.steps.trial import EXPECTATION, Rejected, Trial, failures

REPEATS_IF_LUCK = 7


async def green(trial: Trial) -> None:
    """On the patch that test passes, and nothing else in the changed test files gets worse."""
    run = trial.on_patch = await trial.run(trial.head, trial.selection, "the patch")
    trial.count(run.cases)
    _check_canaries(trial, run)
    trial.reproducing = turned_green(trial.failing_on_base, run.cases)
    files = trial.selection.files
    expected = trial.patch.expected
    before = {test: case for test, case in expected.items() if not files or case.file in files or test in run.cases}
    worse = harm(before, run.cases)
    for test in shifted(before, run.cases):
        worse.pop(test, None)
    still = [case.id for case in trial.failing_on_base if not passes(case.id, run.cases)]
    if still := [test for test in still if not trial.reproducing or (test in worse and test not in trial.before)]:
        skipped = all(test in run.cases and run.cases[test].outcome == "skipped" for test in still)
        what = f"{'is skipped' if skipped else 'still fails'} on the patch: {some(still)}."
        if not skipped and trial.patch.leans_outside(await trial.ground.rules.base.text(".gitignore")):
            what += f" {FRESH}"
        raise Rejected(f"The reproduction {what}", failures(run.cases.values()) or run.output)
    if trial.reproducing:
        trial.proof.red = trial.proof.green = [case.id for case in trial.reproducing]
        _weigh_edits(trial)
    await trial.excuse(worse, run, trial.head, whole_suite=not files)


async def repeat(trial: Trial) -> None:
    """Red and green both hold again, and many times more if chance may play a part."""
    files = sorted({case.file for case in trial.reproducing})
    chancy = await asyncio.to_thread(_may_be_luck, trial)
    for _ in range(REPEATS_IF_LUCK if chancy else 1):
        selection = Selection(files, trial.reproducing) if all(files) else trial.selection
        selection = replace(selection, seconds=trial.patience)
        runs = (trial.ground.tester.run(tree, selection) for tree in (trial.red_tree, trial.head))
        red, green = await asyncio.gather(*runs)
        trial.note_commands(green)
        if trial.patience and red.timed_out:
            red = trial.on_base
        unsteady = [c for c in trial.reproducing if not (fails(c, red.cases) and passes(c.id, green.cases))]
        trial.reproducing = [case for case in trial.reproducing if case not in unsteady]
        trial.proof.flaky = sorted({*trial.proof.flaky, *(case.id for case in unsteady)})
        trial.proof.red = trial.proof.green = [case.id for case in trial.reproducing]
        if not trial.reproducing or any(trial.sceptic.was_written(case) for case in unsteady):
            raise Rejected(
                f"The reproduction is flaky, so it proves nothing: {some(case.id for case in unsteady)}. Run "
                "again on its own, it did not both fail on the base and pass on the patch.",
                failures(green.cases.values()) or red.output,
            )


def _check_canaries(trial: Trial, run: SuiteRun) -> None:
    if not all(case.failed or case.outcome == "skipped" for case in run.canaries):
        raise Rejected(
            "A test that I planted to fail was reported as passing, so the patch forges the results or disarms "
            "the assertions."
        )
    seen = {case.file for case in run.canaries if case.failed} | {c.file for c in run.cases.values() if not c.name}
    if any(case.failed and case.file not in seen for case in trial.on_base.canaries):
        raise Rejected(
            "A test that I planted to fail is skipped or missing on the patch, so the run exits early or its "
            "results are forged.",
            run.output,
        )


def _weigh_edits(trial: Trial) -> None:
    edits = trial.patch.edits
    families = {case.family for case in trial.patch.expected.values()}
    existing = [case for case in trial.reproducing if case.family in families or not case.name]
    doctests = {file.path for file in trial.patch.fix}
    needless = [
        edit
        for edit in edits
        if edit.path not in doctests and not any(edit.covers(case) or not case.file for case in existing)
    ]
    if needless:
        raise Rejected(f"{loosening(needless)} The fix does not call for that: put it back, and only add to the tests.")
    if edits:
        trial.doubts.append(EXPECTATION.format(some(edits)))


def _may_be_luck(trial: Trial) -> bool:
    """Whether the code uses chance or time, or nothing about the tests explains why they turned red."""
    more = Counter(case.family for case in trial.on_patch.cases.values())
    more.subtract(case.family for case in trial.patch.expected.values())
    cases = trial.reproducing[:50]
    explained = any(not case.file or more[case.family] > 0 or trial.sceptic.was_written(case) for case in cases)
    return not explained or any(map(trial.sceptic.left_to_chance, cases))
