"""Replays recorded agent runs through the progress gate: `python -m benchmarks.progress FILE.jsonl ...`."""

import argparse
import json
import random
import re
import statistics
import timeit
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.gates.outcomes import Event, Restart, Step
from bot.gates.progress import DEFAULTS, Thresholds, find_stall

NEVER = 10**6
CURVE = [
    Thresholds(repeats=2, errors=3, tries=2, retries=1),
    Thresholds(repeats=3, errors=3),
    Thresholds(repeats=3, errors=4),
    Thresholds(repeats=3, errors=5),
    Thresholds(repeats=3),
    DEFAULTS,
    Thresholds(repeats=6, errors=8),
    Thresholds(repeats=8, errors=10, tries=6, retries=4),
    Thresholds(repeats=15, errors=NEVER, tries=10, retries=10),
    Thresholds(tries=NEVER, retries=NEVER),
    Thresholds(errors=NEVER),
    Thresholds(repeats=NEVER),
]
# SWE-agent's recordings have no exit status, so its tools' errors are known by their words.
TOOL_ERROR = re.compile(r"No file open\.|EXECUTION TIMED OUT|^Usage: edit|^(?:File|Directory) \S+ not found")
RESAMPLES = 2000


@dataclass(frozen=True)
class Replay:
    resolved: bool
    steps: int
    restarted: bool
    skipped: int


def to_step(row: dict, hash_failures: bool) -> Step:
    """A recording has no tree hashes, and of each action and output only a part and a hash."""
    tail, rejected = row["obs_tail"] or "", bool(row.get("edit_rejected"))
    status = 1 if rejected or ("returncode" not in row and TOOL_ERROR.search(tail)) else row.get("returncode")
    action = f"{row['action']} #h{row['action_hash']}"
    if action.startswith("edit "):  # SWE-agent's editor stands for ours.
        action = f"str_replace {action}"
    edited = row["kind"] == "edit" and (not status or bool(row.get("also_runs")))
    of = partial(Step.of, action=action, failed=None if status is None else status != 0, edited=edited)
    step = of(output=tail, tree=None)
    # The hash keeps the noise that the gate would mask, so a failure that the tail shows goes by the tail alone.
    if not tail or (step.failure and not rejected and not hash_failures):
        return step
    return of(output=f"h{row['obs_hash']}\n{tail}", tree=None)


def replay(resolved: bool, steps: list[Step], thresholds: Thresholds) -> Replay:
    history: list[Event] = []
    restarted = False
    for taken, step in enumerate(steps, 1):
        history.append(step)
        stall = find_stall(history, thresholds)
        if stall and stall.final:
            return Replay(resolved, len(steps), True, len(steps) - taken)
        if stall:
            history.append(Restart(why="stall"))
            restarted = True
    return Replay(resolved, len(steps), restarted, 0)


def cut_off(replays: list[Replay]) -> float:
    return statistics.fmean(run.skipped > 0 for run in replays if run.resolved)


def saved(replays: list[Replay]) -> float:
    unresolved = [run for run in replays if not run.resolved]
    return sum(run.skipped for run in unresolved) / sum(run.steps for run in unresolved)


def describe(replays: list[Replay]) -> str:
    resolved = [run for run in replays if run.resolved]
    cut, restarted = sum(run.skipped > 0 for run in resolved), sum(run.restarted for run in resolved)
    return f"cut off {cut} of {len(resolved)}, restarted {restarted}, saved {saved(replays):.1%}"


def bootstrap(replays: list[Replay]) -> str:
    rng = random.Random(0)
    groups = [[run for run in replays if run.resolved is resolved] for resolved in (True, False)]
    samples = [[run for group in groups for run in rng.choices(group, k=len(group))] for _ in range(RESAMPLES)]
    ranges = [statistics.quantiles(map(measure, samples), n=20) for measure in (cut_off, saved)]
    return "cut off {}, saved {}".format(*(f"{cuts[0]:.1%} to {cuts[-1]:.1%}" for cuts in ranges))


def report(path: Path, hash_failures: bool) -> None:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    runs = [(row["resolved"], [to_step(step, hash_failures) for step in row["steps"]]) for row in rows]
    curve = {thresholds: [replay(*run, thresholds) for run in runs] for thresholds in CURVE}
    print(path.name)
    for thresholds, replays in curve.items():
        name = "repeats {repeats}, errors {errors}, tries {tries}, retries {retries}".format_map(vars(thresholds))
        print(f"  {name.replace(str(NEVER), 'off')}: {describe(replays)}{' (default)' * (thresholds == DEFAULTS)}")
    default = curve[DEFAULTS]
    print(f"  even rows: {describe(default[::2])}\n  odd rows: {describe(default[1::2])}")
    print(f"  90% of resamples: {bootstrap(default)}")


def report_speed() -> None:
    def run_tests(number: int, lines: int) -> Step:
        output = "tests/test_cart.py::test_total PASSED in 0.01s\n" * lines + f"{400 - number} failed in 1.20s"
        return Step.of(action="pytest", output=output, failed=True, edited=number % 2 == 0, tree=str(number))

    history = [run_tests(number, 10) for number in range(300)]
    for name, call in {
        "Step.of, 0.5 KB": partial(run_tests, 0, 10),
        "Step.of, 16 KB": partial(run_tests, 0, 340),
        "find_stall, 300 failing steps": partial(find_stall, history),
    }.items():
        print(f"{name}: {statistics.median(timeit.repeat(call, number=1, repeat=500)) * 1000:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="recorded runs, one JSON object a line")
    parser.add_argument("--hash-failures", action="store_true", help="tell failures apart by their unmasked hash too")
    arguments = parser.parse_args()
    for path in arguments.files:
        report(path, arguments.hash_failures)
    report_speed()


if __name__ == "__main__":
    main()
