import logging
import re

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.gates.done import Finding
from bot.gates.evidence import CheckResult
from bot.money import usd
from bot.playground import story
from bot.runs.entries import ToolRan
from bot.runs.spec import Goal
from bot.runs.trail import Mark
from bot.store.tables import Entry, Report, Spend
from handlers.logs import LineFormatter, about_run
from handlers.web.diffs import LINES, read_diff
from handlers.web.plots import cost_by_round, plot_rounds
from tests.web import rows

TOKEN = "a-token-for-the-test"
TAG = "<img src=x>"


@pytest.fixture
async def get(world):
    world.variables["LOOPBOT_WEB_TOKEN"] = TOKEN
    await world.start()
    async with aiohttp.ClientSession(world.bot.url) as http:

        async def get(path, status=200, token=TOKEN):
            async with http.get(path, headers={"Authorization": f"Bearer {token}"}) as response:
                assert response.status == status, path
                assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
                return await response.text()

        yield get


async def test_a_run_shows_on_the_pages_in_the_metrics_and_in_the_log(world, get, caplog):
    caplog.set_level(logging.INFO, "bot")
    caplog.handler.setFormatter(LineFormatter(str))
    await world.watch()
    await world.say(f"{story.HARD} {TAG}")
    await world.ended(1)

    page = await get("/runs/1")
    for words in ("stalled twice", "Receipt", "Round 2", "<circle", "+def test_shares_add_up", "&lt;img src=x&gt;"):
        assert words in page
    assert TAG not in page + await get("/reports")
    assert "A split bill loses a cent" in await get("/runs?show=stopped short")
    assert "A split bill" not in await get("/runs?show=done")
    assert 'href="/runs/1"' in await get("/reports?show=waiting for a person")
    assert (await get("/runs/1/patch")).startswith("diff --git")
    assert "L1 watch" in await get("/spend")

    calls = await world.rows(Spend)
    costs = await world.parts.db.read(lambda session: cost_by_round(session, 1))
    second = world.parts.config.models.strong
    assert costs == [sum(c.amount for c in calls if c.run_id and (c.model == second) == late) for late in (False, True)]
    families = text_string_to_metric_families(await get("/metrics"))
    metrics = {(it.name, *sorted(it.labels.values())): it.value for family in families for it in family.samples}
    assert metrics["loopbot_runs_ended_total", "stalled"] == metrics["loopbot_reports", "unfixed"] == 1
    assert metrics["loopbot_spend_today_usd",] == usd(sum(call.amount for call in calls))
    assert re.search(r"INFO run=1 .*stalled", caplog.text)


async def test_private_text_is_withheld_and_long_things_come_in_pages(world, get):
    slack = world.slack
    private, direct = slack.add_channel("payroll", private=True), slack.dm(world.member)
    origin = {"channel": private, "ts": "1.000001", "thread_ts": "1.000001"}
    places = [private, direct, world.member, "C0GONE"]
    hidden = [rows.run("salaries", place, patch=b"salaries") for place in places]
    hidden.append(rows.run("salaries", world.channel, origin=origin))
    report = Report(
        loop_id=1, channel=private, ts="1.1", reporter="U1", text="salaries", title="salaries", state="noted"
    )
    await rows.store(world, *hidden, report)
    for path in ("/", "/reports", *(f"/runs/{run.id}" for run in hidden)):
        page = await get(path)
        assert "In a private conversation" in page and "salaries" not in page and "payroll" not in page
    await get("/runs/1/patch", 404)

    runs = await rows.store(world, *(rows.run(TAG, None, entries=450) for _ in range(60)))
    steps = (ToolRan(call_id="c", action=f"step {n}.", output=TAG * 1000, failed=False) for n in range(450))
    entries = (
        Entry(run_id=runs[0].id, number=n, created=0, kind=step.kind, data=step.model_dump_json())
        for n, step in enumerate(steps)
    )
    await rows.store(world, *entries)
    first = await get("/")
    second = await get(re.search(r'rel="next" href="(.*?)"', first)[1].replace("&amp;", "&"))
    assert re.findall(r'href="/runs/(\d+)"', first + second) == [str(id) for id in range(65, 0, -1)]
    start, end = await get("/runs/6"), await get("/runs/6?from=400")
    assert "step 199." in start and "step 200." not in start and "step 449." in end
    assert TAG not in first + start

    for path in ("/", "/runs/6", "/runs/6/patch", "/reports", "/spend", "/metrics"):
        await get(path, 401, token="wrong")
    for path, status in (("/runs/999", 404), ("/runs/x", 404), ("/?before=-1", 400), ("/?show=odd", 400)):
        await get(path, status)


def test_a_diff_is_told_from_its_headers_and_cut_when_long():
    patch = b"diff --git a/a b.py b/a b.py\nindex 1..2\n--- a/a b.py\n+++ b/a b.py\n@@ -1 +1 @@\n--- old\n+\xff\n"
    (file,), left_out = read_diff(patch)
    assert (file.path, left_out) == ("a b.py", 0)
    assert file.lines == [("hunk", "@@ -1 +1 @@"), ("removed", "--- old"), ("added", "+\ufffd")]
    assert read_diff(patch + b"+more\n" * LINES)[1] == 7


def test_the_plot_has_a_column_for_each_check_and_for_a_round_under_way():
    def mark(label, metric):
        check = CheckResult(passed=False, reason="", metric=metric)
        return Mark(label, Finding(passed=False, reason="", check=check))

    marks = [mark("Before", 40), mark("Round 1", None), mark("Round 2", 10)]
    plot = plot_rounds(marks, [5, 6, 7], Goal(command="count", at_most=0))
    assert [(it.value, it.cost) for it in plot.columns] == [(40, None), (None, 5), (10, 6), (None, 7)]
    assert [plot.height(value) for value in (0, 10, 40)] == [0, 0.25, 1]


def test_no_text_can_forge_a_log_line():
    forged = "a\n2027-01-01 00:00:00,000 INFO run=1 done\r\x1b[2K\u2028 hunter2"
    error = ValueError(forged)
    record = logging.LogRecord("bot.worker", logging.ERROR, "", 1, "%s", (forged,), (ValueError, error, None))
    formatter = LineFormatter(lambda text: text.replace("hunter2", "[secret]"))
    with about_run(7):
        text = formatter.format(record)
    first, *rest = text.splitlines()
    assert " ERROR run=7 a\\n2027" in first and "\x1b" not in text and "hunter2" not in text
    assert rest and all(line.startswith("  | run=7 ") for line in rest)
    assert " run=- " in formatter.format(record)
