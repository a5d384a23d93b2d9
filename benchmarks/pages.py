"""How long Home and each web page take with 100,000 runs stored. Exits with 1 if one misses its target.

python -m benchmarks.pages
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import aiohttp
from sqlalchemy import insert

from bot.config import Caps, Config
from bot.gates.caps import RunCaps
from bot.gates.done import Finding
from bot.playground import story
from bot.playground.stage import open_stage
from bot.runs.entries import Examined, RoundBegan, ToolRan
from bot.runs.spec import Outcome, RunSpec
from bot.settings import Settings
from bot.store.tables import Budget, Entry, Loop, Report, Run, Spend
from bot.values import day_of
from handlers.serve import running_bot
from handlers.web.server import web_token

RUNS, CALLS_A_RUN, LOOPS, CHANNELS, LIVE, DAYS, STEPS = 100_000, 5, 1000, 40, 20, 30, 5000
TARGET_MS, REPEATS = 200, 9
NOW = time.time()
LATER = NOW + 86_400  # keeps the bot from working on the rows
PATHS = (
    "/runs",
    "/runs?before=100",
    "/runs?show=live",
    "/runs?show=done",
    "/runs?show=stopped short",
    f"/runs/{RUNS // 2}",
    "/runs/1",
    f"/runs/1?from={STEPS - 200}",
    "/reports",
    "/reports?show=bugs",
    "/reports?show=waiting for a person",
    "/spend",
    "/metrics",
)
FINDING = Finding(passed=False, reason="The reproduction still fails on the patch.", output="E assert 1 == 2\n" * 40)


def patch(lines):
    return b"diff --git a/a.py b/a.py\n@@ -0,0 +1 @@\n" + b"+    total = total + price(order)\n" * lines


def moment(number):
    return NOW - (RUNS - number) * DAYS * 86_400 / RUNS


def fill(session, user, channels):
    """Run 1 has a long journal and a patch of 1 MB, and is the only one that is done, so that its filter reads all."""

    def add(template, changes):
        base = template.model_dump(exclude={"id"})
        session.connection().execute(insert(type(template)), [base | change for change in changes])

    def common(n):
        return {"created": moment(n), "loop_id": n % LOOPS + 1, "channel": channels[n % CHANNELS]}

    def ending(n):
        if n > RUNS - LIVE:
            return {"state": "running", "ending": None}
        return {"ending": "done", "patch": patch(30_000), "entries": STEPS} if n == 1 else {}

    numbers = range(1, RUNS + 1)
    spec = RunSpec(kind="fix", task=story.FIXABLE * 4, title="Fix: an order is lost", caps=RunCaps.of(Caps()))
    run = Run(kind="fix", spec=spec.model_dump(), state="ended", ending="stalled", reason=FINDING.reason, rounds=2)
    run.sqlmodel_update({"outcome": Outcome(finding=FINDING).model_dump(), "patch": patch(30), "thread_ts": "1.1"})
    run.sqlmodel_update({"lease_until": LATER, "card_stale": False})
    add(run, (common(n) | {"report_id": n} | ending(n) for n in numbers))
    states = ("noted", "merged", "unfixed", "closed")
    report = Report(reporter=user, text=story.FIXABLE, title="An order is lost", kind="bug")
    add(report, (common(n) | {"ts": f"{n}.000001", "state": states[n % 4] if n % 999 else "asking"} for n in numbers))
    loop = Loop(kind="watch", owner=user, spec={}, schedule={"every": 3600}, next_tick=LATER)
    add(loop, ({"channel": channels[n % CHANNELS]} for n in range(LOOPS)))

    calls = [{"created": moment(n), "day": day_of(moment(n)), "run_id": n, "loop_id": n % LOOPS + 1} for n in numbers]
    add(
        Spend(model="claude-sonnet-5-6", purpose="agent", budgets=[], amount=1000, state="settled"), calls * CALLS_A_RUN
    )
    totals = Counter(f"{call['day']}/{payer}" for call in calls for payer in ("all", f"loop/{call['loop_id']}"))
    totals.update(f"run/{n}" for n in numbers)
    add(
        Budget(), ({"key": key, "calls": n * CALLS_A_RUN, "spent": n * CALLS_A_RUN * 1000} for key, n in totals.items())
    )

    step = ToolRan(call_id="call", action="python -m pytest -q", output="a line of output\n" * 500, failed=False)
    journal = [RoundBegan(), *[step] * (STEPS // 10 - 2), Examined(finding=FINDING)] * 10
    lines = ({"number": n, "kind": entry.kind, "data": entry.model_dump_json()} for n, entry in enumerate(journal))
    add(Entry(run_id=1, created=moment(1)), lines)


async def timed(name, action):
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        await action()
        times.append((time.perf_counter() - start) * 1000)
    median = statistics.median(times[1:])
    print(f"{name:<38}{times[0]:>7.0f}{median:>8.0f}{max(times[1:]):>7.0f}")
    return median < TARGET_MS


async def measure(folder):
    async with open_stage(folder, story.cast()) as stage:
        slack, settings = stage.slack, Settings.model_validate(stage.variables)
        user, channels = slack.add_user("member"), [slack.add_channel(f"team-{n}") for n in range(CHANNELS)]
        async with running_bot(settings, Config()) as bot:
            await bot.parts.db.transact(partial(fill, user=user, channels=channels))
            await slack.connected()

            async def open_home():
                slack.homes.clear()
                await slack.open_home(user)
                await slack.until(lambda: slack.homes)

            async def load(path):
                await (await http.get(path)).read()

            headers = {"Authorization": f"Bearer {web_token(settings)}"}
            print(f"{'ms':<38}{'first':>7}{'median':>8}{'worst':>7}")
            async with aiohttp.ClientSession(bot.url, headers=headers, raise_for_status=True) as http:
                met = [await timed("Home, from event to views.publish", open_home)]
                return all(met + [await timed(path, partial(load, path)) for path in PATHS])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(Path(folder))))
