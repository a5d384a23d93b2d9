"""A test that gets worse on the patch is excused only if it also flips on the base."""

from collections.abc import Set
from dataclasses import dataclass

from bot.gates.proof import Cases, flipping, passes
from bot.verify.runners.running import Selection, Tester

QUICK_RUNS = 3
MOST_RUNS = 12


@dataclass(frozen=True)
class Excuses:
    flaky: Set[str] = frozenset()
    need_others: Set[str] = frozenset()  # on the base they pass in the whole suite, and never in their files alone


async def find_excuses(tester: Tester, baseline: Cases, suspects: Set[str], patched: str) -> Excuses:
    """Stops as soon as it is clear that not all suspects can be excused."""
    if not all(passes(test, baseline) for test in suspects):
        return Excuses()
    files = sorted({baseline[test].file for test in suspects})
    selection = Selection(files) if all(files) else Selection()
    runs: list[Cases] = []
    while len(runs) < MOST_RUNS and (steady := set(suspects) - flipping(suspects, runs)):
        if len(runs) == QUICK_RUNS:
            if never := {test for test in steady if not passes(test, runs[0])}:
                whole = await tester.run(tester.bench.base, Selection())
                flipped = set() if whole.problem or whole.silent else flipping(never, [baseline, whole.cases])
                return Excuses(flipping(suspects, runs) | flipped, never - flipped)
            if not await _recover(tester, steady, patched, selection):
                break
        run = await tester.run(tester.bench.base, selection)
        if run.problem or run.silent:
            break
        runs.append(run.cases)
    return Excuses(flipping(suspects, runs))


async def _recover(tester: Tester, tests: set[str], patched: str, selection: Selection) -> bool:
    """Whether each test also passes on the patch at times, which makes more runs of the base worth their cost."""
    for _ in range(2):
        cases = (await tester.run(patched, selection)).cases
        tests = {test for test in tests if not passes(test, cases)}
        if not tests:
            return True
    return False
