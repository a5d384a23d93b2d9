"""A real model over the real wire. docs/performance.md says what was seen.

LOCAL_MODEL_URL=http://127.0.0.1:18471 pytest -m opt_in -s tests/opt_in/test_local_model.py
"""

import asyncio
import os
import time

import pytest

from bot.playground.slack import visible_text
from bot.store.tables import Report, Run, Spend
from tests.repos import commit

pytestmark = pytest.mark.opt_in

MESSAGES = {
    "The new checkout page is lovely, thank you!": "other",
    "Could you add a way to export to Excel?": "feature",
    "Where can I change my delivery address?": "question",
    "add(2, 3) in calc.py returns -1 but should return 5. The line is `return a - b`.": "bug",
}


async def test_a_real_model_triages_and_its_attempt_ends_inside_the_caps(world):
    url = os.environ.get("LOCAL_MODEL_URL", "")
    assert url.startswith("http://127.0.0.1:"), "Set LOCAL_MODEL_URL to a Messages API server on loopback."
    world.variables |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    commit(world.sample, {"calc.py": "def add(a, b):\n    return a - b\n"})
    repos = {"shop": world.config["repos"]["shop"] | {"url": str(world.sample)}}
    await world.start(repos=repos, models={"max_tokens": 300, "context_tokens": 7000}, caps={"minutes": 12})
    await world.watch("--fix ask")  # or each message that it mistakes for a bug would start a slow run

    async def eventually(table, *conditions):
        async with asyncio.timeout(1200):
            while not (rows := await world.rows(table, *conditions)):
                await asyncio.sleep(1)
        return rows[0]

    for text, expected in MESSAGES.items():
        began, ts = time.monotonic(), await world.say(text, world.slack.add_user(f"reporter of {expected}"))
        report = await eventually(Report, Report.ts == ts, Report.state != "new")
        print(f"expected {expected}, got {report.kind} ({report.state}) in {time.monotonic() - began:.0f} s: {text}")
    assert report.kind == "bug"

    await world.settled()
    await world.click(world.slack.bot_replies(world.channel, ts)[0], "fix")
    run = await eventually(Run, Run.report_id == report.id, Run.state == "ended")
    await world.settled()
    print(
        *map(visible_text, world.slack.bot_replies(world.channel, ts)), (run.patch or b"no patch").decode(), sep="\n\n"
    )
    assert sum(spend.amount for spend in await world.rows(Spend, Spend.run_id == run.id)) <= 2_000_000
    assert (run.ending == "done") == any("Fixed, with proof" in text for text in world.texts())
    if run.ending == "done":
        assert run.outcome["finding"]["proof"]["green"]
