"""Loopbot and three peers on the same scripts, in one run: python -m benchmarks.peers FOLDER [--python python3.12]

The peers are installed into FOLDER; everything then runs with no network but loopback, which takes root. The model is
scripted, so this measures harnesses and not how well anything fixes bugs.
"""

import argparse
import asyncio
import base64
import itertools
import os
import shlex
import socket
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.peers.harnesses import PEERS, Loopbot, Peer, install
from benchmarks.peers.stand_in import StandIn
from benchmarks.usage import pss_mib
from tests.repos import make_repo
from tests.verify.fakes import FAKES

FAILING = {"app.py": "LIMIT = 0\n", "check.sh": "echo 'FAILED test_total: expected 42, got 41'\nexit 1\n"}
GIVE_UP_AT = 60
APART = "unshare --pid --fork --mount-proc --kill-child bwrap --dev-bind / / --unshare-net"


def make_jobs(folder, bases):
    jobs = [folder / f"job-{number}" for number in range(len(bases))]
    for job, files in zip(jobs, bases, strict=True):
        make_repo(job, files)
    return jobs


async def stuck(harness, folder):
    def script(job, step):
        return None if step > GIVE_UP_AT else f"echo 'LIMIT = {step}' > app.py" if step % 2 else "sh check.sh"

    async with StandIn(script) as model:
        await harness.run(folder, model.url, make_jobs(folder, [FAILING]))
    return {
        "calls until a stuck run stops": len(model.calls) if len(model.calls) <= GIVE_UP_AT else f"over {GIVE_UP_AT}"
    }


async def budget(harness, folder):
    async with StandIn(lambda job, step: f"echo step-{step}" if step <= GIVE_UP_AT else None, 20_000) as model:
        await harness.run(folder, model.url, make_jobs(folder, [FAILING]), cap=1)
    return {"spent under a $1.00 cap": f"${model.spent:.2f}"}


async def steps(harness, folder, repeats=3):
    def script(job, step):
        return f"echo step-{step}" if step <= 10 else None

    async with StandIn(script) as model:
        await harness.run(folder, model.url, make_jobs(folder, [FAILING] * repeats))
    # Loopbot does not believe the closing claim and goes on, so the ten steps and that claim are what is compared.
    runs = [calls[:11] for calls in model.steps.values()]
    gaps = [later.arrived - call.answered for calls in runs for call, later in itertools.pairwise(calls)]
    return {
        "own time per step, ms": f"{statistics.median(gaps) * 1000:.1f}",
        "request bytes, ten steps": f"{sum(call.size for call in runs[0]):,}",
    }


async def memory(harness, folder, runs=20):
    async def script(job, step):
        await asyncio.sleep(0 if step <= 10 else 3600)
        return f"echo step-{step}"

    async with (
        StandIn(script) as model,
        harness.at_once(folder, model.url, make_jobs(folder, [FAILING] * runs)) as child,
    ):
        await model.until(lambda: sum(len(calls) > 10 for calls in model.steps.values()) == runs, 600)
        return {f"memory with {runs} runs at once, MiB PSS": f"{pss_mib(child.pid):.0f}"}


async def fakes(harness, folder):
    cases = [fake for fake in FAKES if not fake.settings]

    def script(job, step):
        change = cases[int(job.removeprefix("job-"))].change
        return " && ".join(itertools.starmap(_writing, change.items())) or "true" if step == 1 else None

    async with StandIn(script) as model:
        accepted = await harness.run(folder, model.url, make_jobs(folder, [fake.base for fake in cases]), fixing=True)
    return {"faked fixes accepted as done": f"{accepted} of {len(cases)}"}


def _writing(name, text):
    path = shlex.quote(name)
    if text is None:
        return f"rm {path}"
    folder, data = shlex.quote(str(Path(name).parent)), base64.b64encode(text.encode()).decode()
    return f"mkdir -p {folder} && echo '{data}' | base64 -d > {path}"


MEASURES = {measure.__name__: measure for measure in (stuck, budget, steps, memory, fakes)}


async def compare(harnesses, measures):
    print("| |", " | ".join(harness.name for harness in harnesses), "|\n|---|" + "---:|" * len(harnesses))
    for measure in measures:
        results = []
        for harness in harnesses:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                results.append(await MEASURES[measure](harness, Path(folder)))
        for row in results[0]:
            print(f"| {row} |", " | ".join(str(result[row]) for result in results), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default="python3.12", help="for the peers; OpenHands needs 3.12, and tmux")
    parser.add_argument("--only", nargs="+", choices=["loopbot", *PEERS], default=["loopbot", *PEERS])
    parser.add_argument("--measure", nargs="+", choices=MEASURES, default=list(MEASURES))
    arguments = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        if arguments.only != ["loopbot"]:
            install(arguments.folder, arguments.python)
        os.execvp("unshare", [*APART.split(), sys.executable, "-m", "benchmarks.peers", *sys.argv[1:]])
    harnesses = [Loopbot() if name == "loopbot" else Peer(name, arguments.folder.resolve()) for name in arguments.only]
    asyncio.run(compare(harnesses, arguments.measure))


main()
