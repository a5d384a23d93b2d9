"""What becomes of a channel's reports when its watch changes, ends or begins again."""

import asyncio
import time

from bot.store.tables import Report
from bot.values import DAY
from tests.feedback.reporting import fixes, report_at, send


async def test_queued_reports_follow_the_new_rule_and_a_new_watch_takes_over_the_old_ones(held):
    held.cast.label = lambda text: {"kind": "bug", "title": text}
    await held.start(caps={"open_pull_requests": 1})
    await held.watch()
    await send(held, "export")
    queued = await send(held, "login")
    await held.watch("--fix ask")
    question = await held.reply(queued, "asks before each fix")

    await held.command("unwatch")
    await held.ended(1)
    assert "no longer watch" in await held.click(question, "fix")
    await held.watch()
    await held.click(question, "fix")
    earlier, later = await fixes(held)
    assert later.spec["task"] == "login"
    assert earlier.loop_id == later.loop_id  # or nobody would look after its pull request

    last = await send(held, "search")
    assert (await report_at(held, last)).state == "waiting"
    await held.watch("--fix off")
    assert (await report_at(held, last)).state == "noted"


async def test_a_watch_looks_back_as_far_as_it_is_told(world):
    for days in (9, 5, 2):
        await world.say(f"{days} days ago", live=False, ts=f"{time.time() - days * DAY:.6f}")
    await world.start()
    assert "length of time" in await world.command("watch --since ever")
    for since, found in (("3d", 1), ("1w", 2), ("1h", 2)):
        await world.watch(f"--since {since}")
        assert len(await world.rows(Report)) == found
    assert "the last 7 days" in world.texts()[1]


async def test_resuming_does_not_pay_again_for_the_triage_under_way(world):
    answer, go = world.cast.triage, asyncio.Event()

    async def slowly(request):
        await go.wait()
        return answer(request)

    world.cast.triage = slowly
    await world.start()
    await world.watch()
    await world.say("Good morning")
    await world.model.until(lambda: world.asked("triage"))
    for text, answered in (("resume L1", "Resumed L1"), ("stop all", ""), ("resume all", "brake is off")):
        await world.slack.command(world.channel, world.admin, "/loopbot", text)
        await world.slack.until(lambda words=answered: words in str(world.slack.ephemerals))
    go.set()
    await world.settled()
    assert len(world.asked("triage")) == 1
