"""A test that gets worse on the patch is excused only if it also flips on the base."""

from collections.abc import Collection

from bot.gates.proof import Cases, flipping, passes
from bot.verify.running import Selection, Tester

QUICK_RUNS = 3
MOST_RUNS = 12


async def find_flaky(tester: Tester, baseline: Cases, suspects: Collection[str], patched: str) -> set[str]:
    """Stops as soon as it is clear that not all suspects can be excused."""
    if not all(passes(test, baseline) for test in suspects):
        return set()
    base, cases = tester.bench.base, [baseline[test] for test in suspects]
    files = sorted({case.file for case in cases})
    selection = Selection(files) if all(files) else Selection()
    runs: list[Cases] = []
    while len(runs) < MOST_RUNS and (steady := set(suspects) - flipping(suspects, runs)):
        if len(runs) == QUICK_RUNS:
            # A test that fails alone and passes among the others depends on their order, which is not flaky.
            if lonely := {test for test in steady if not passes(test, runs[0])}:
                whole = await tester.run(base, Selection())
                return flipping(suspects, runs) | (
                    set() if whole.problem else flipping(lonely, [baseline, whole.cases])
                )
            if not await _recover(tester, steady, patched, selection):
                break
        run = await tester.run(base, selection)
        if run.problem or run.silent:
            break
        runs.append(run.cases)
    return flipping(suspects, runs)


async def _recover(tester: Tester, tests: set[str], patched: str, selection: Selection) -> bool:
    """Whether each test also passes on the patch at times, which makes more runs of the base worth their cost."""
    for _ in range(2):
        cases = (await tester.run(patched, selection)).cases
        tests = {test for test in tests if not passes(test, cases)}
        if not tests:
            return True
    return False
