"""Times a proof on a large generated repository: `python -m benchmarks.proof [--files N] [--tests N]`."""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config import Repo, SandboxConfig
from bot.verify.bench import Bench
from bot.verify.prover import Prover
from bot.workspace.workspaces import Workspaces

TESTS_A_FILE = 50
ALLOWANCE = 2.0
LAPS = 3
TICK = 0.005
CHANGED = "tests/test_part0.py"
BUGGY = "def half(number):\n    return number // 2\n"
REPRODUCTION = "\n\ndef test_odd():\n    assert shop.half(3) == 1.5\n"


def module_of_tests() -> str:
    tests = (f"def test_{n}():\n    assert shop.half({2 * n}) == {n}\n" for n in range(TESTS_A_FILE))
    return "\n\n".join(["import shop\n", *tests])


def generate(folder: Path, files: int, tests: int, testpaths: bool) -> None:
    texts = {"shop.py": BUGGY, "pytest.ini": "[pytest]\n" + "testpaths = tests\n" * testpaths}
    texts |= {f"tests/test_part{n}.py": module_of_tests() for n in range(tests // TESTS_A_FILE)}
    texts |= {f"src/area{n // 2500}/part{n // 50}/unit{n}.py": f"VALUE = {n}\n" for n in range(files - len(texts))}
    stream = "commit refs/heads/main\ncommitter developer <developer@example.com> 0 +0000\ndata 0\n"
    stream += "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in texts.items())
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.encode(), check=True)


async def timed(label: str, work: Awaitable[object]) -> float:
    """Prints how long the work took, and the longest time for which the event loop stood still."""
    task, start, stall = asyncio.ensure_future(work), time.perf_counter(), 0.0
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(TICK)
        stall = max(stall, time.perf_counter() - before - TICK)
    task.result()
    seconds = time.perf_counter() - start
    print(f"{label:<32}{seconds:6.2f} s   longest stall {stall * 1000:4.0f} ms", flush=True)
    return seconds


async def prove(bench: Bench, head: str) -> None:
    proof = await Prover(bench).prove(head)
    if proof.status != "proven":
        raise SystemExit(f"Not proven: {proof.reason}\n{proof.output}")


async def bare_run(bench: Bench, label: str, arguments: str) -> float:
    """Without the time that the sandbox takes to start and end, which counts against the proof."""
    async with bench.environment.checkout(bench.base) as checkout:
        return await timed(label, checkout.run(f"python -m pytest {arguments}", timeout=bench.suite_seconds))


async def lap(bench: Bench, head: str) -> tuple[float, float, float]:
    suite = await bare_run(bench, "pytest, the suite", "")
    changed = await bare_run(bench, "pytest, the changed file", CHANGED)
    return suite, changed, await timed("proof, with the baseline cached", prove(bench, head))


async def measure(folder: Path) -> None:
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    repo = Repo(name="large", url=str(folder / "large"), setup="true", mounts=[Path(sys.prefix)], env=env)
    workspaces = Workspaces(folder / "home", SandboxConfig())
    mirror = await workspaces.mirror(repo)
    base = await mirror.resolve()
    environment = await workspaces.environment(repo, mirror, base)
    bench = Bench(repo, mirror, environment, base, asyncio.Semaphore(2), folder / "baselines", 600)
    change = {"shop.py": BUGGY.replace("//", "/"), CHANGED: module_of_tests() + REPRODUCTION}
    head = await mirror.compose(base, take={}, write={path: text.encode() for path, text in change.items()})
    await timed("baseline", Prover(bench).prepare())
    laps = [await lap(bench, head) for _ in range(LAPS)]
    suite, changed, seconds = map(statistics.median, zip(*laps, strict=True))
    target = suite + 3 * changed + ALLOWANCE
    print(f"Medians: suite {suite:.2f} s, changed file {changed:.2f} s, proof {seconds:.2f} s.")
    print(f"The target of {target:.2f} s is {'met' if seconds <= target else 'missed'}.")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--tests", type=int, default=5_000)
    parser.add_argument("--no-testpaths", action="store_true", help="so that the suite searches the whole tree")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        generate(Path(folder, "large"), options.files, options.tests, not options.no_testpaths)
        asyncio.run(measure(Path(folder)))


if __name__ == "__main__":
    main()
