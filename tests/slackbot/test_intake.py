"""Every message is handled once, whichever way and however often it comes."""

import asyncio
import threading
import time

import pytest

from bot.playground import story
from bot.playground.model import HttpError, answer_json, by_step, in_order, refusal, say
from bot.store.inbox_worker import MOST_ATTEMPTS
from bot.store.tables import Inbox, Loop, Report, Run
from bot.triage import batches
from handlers.slack import socket_mode


def as_bug(text):
    return {"kind": "bug", "title": "A bug"}


async def test_a_message_delivered_twice_as_both_events_and_by_the_scan_is_handled_once(world):
    world.cast.agent = by_step(say("It drops the last row."))
    await world.start()
    await world.watch("--fix off")
    question, report = await world.mention("why is the export short?"), await world.say(story.FIXABLE)
    await world.ended(1)
    for ts in (question, report):
        await world.slack.redeliver(world.channel, ts)
    await world.command("run L1")
    await world.start()
    await world.settled()

    assert len(await world.rows(Run)) == 1
    assert [report.ts for report in await world.rows(Report)] == [report]
    assert (len(world.asked("agent")), len(world.asked("triage"))) == (1, 1)
    assert sum("It drops the last row." in text for text in world.texts()) == 1
    assert len(world.slack.calls_to("reactions.add")) == 1


async def test_a_scan_finds_what_was_missed_at_start_after_a_reconnect_and_on_the_clock(world):
    world.cast.label = as_bug
    world.slack.page_size = 2

    def seen(ts):
        return world.slack.until(lambda: world.slack.reactions(world.channel, ts))

    too_old = await world.say("long ago", live=False, ts=f"{time.time() - 2 * 86_400:.6f}")
    await world.start()
    before_the_watch = await world.say("before the watch")
    await world.settled()
    await world.watch("--fix off")
    await seen(before_the_watch)

    await world.stop()
    offline = [await world.say(f"offline {number}") for number in range(5)]
    await world.start()
    for ts in offline:
        await seen(ts)

    lost = await world.say("lost with the socket", live=False)
    await world.slack.refresh_socket()
    await seen(lost)
    await world.settled()

    def hurry(session):
        session.get_one(Loop, 1).schedule = {"every": 1}

    await world.parts.db.transact(hurry)
    await world.command("resume L1")
    await seen(await world.say("lost for no reason", live=False))
    assert not world.slack.reactions(world.channel, too_old)


async def test_a_scan_that_finds_nothing_calls_no_model_and_posts_nothing(world):
    await world.start()
    await world.watch()
    await world.say(story.PRAISE)
    await world.settled()
    calls, posts, scans = (
        len(world.model.requests),
        len(world.texts()),
        len(world.slack.calls_to("conversations.history")),
    )
    await world.command("run L1")
    assert len(world.slack.calls_to("conversations.history")) == scans + 1
    assert (len(world.model.requests), len(world.texts())) == (calls, posts)


async def test_a_missed_reply_under_an_old_open_report_reaches_the_fix(world):
    world.cast.agent = by_step(say("BLOCKED: no idea."))
    await world.start()
    report = await world.say(story.FIXABLE, ts=f"{time.time() - 7200:.6f}", live=False)
    await world.watch("--fix ask")
    question = await world.reply(report, "Shall I try")
    await world.say("It only happens with three or more.", thread_ts=report, live=False)
    await world.command("run L1")
    await world.click(question, "fix")
    await world.reply(report, "no idea")
    assert "three or more" in world.asked("agent")[0].first_text


async def test_an_event_is_in_the_inbox_before_it_is_acknowledged(world):
    await world.start()
    await world.watch()
    free = threading.Event()
    busy = asyncio.create_task(world.parts.db.transact(lambda _: free.wait(30)))
    try:
        ts = await world.say(story.PRAISE)
        with pytest.raises(TimeoutError):
            await world.slack.all_acked(timeout=0.3)
    finally:
        free.set()
        await busy
    await world.slack.all_acked()
    assert await world.rows(Inbox, Inbox.key == f"message:{world.channel}/{ts}")


async def test_a_backlog_goes_in_batches_and_messages_that_an_answer_leaves_out_are_asked_again(world):
    forgotten = {"message 7", "message 30"}
    world.cast.label = lambda text: forgotten.remove(text) if text in forgotten else {"kind": "Question"}
    for number in range(120):
        await world.say(f"message {number}", live=False)
    await world.start()
    await world.watch()
    assert [report.kind for report in await world.rows(Report)] == ["question"] * 120
    assert len(world.asked("triage")) <= 12


async def test_a_message_that_the_model_refuses_spoils_no_other(world):
    label = world.cast.triage
    world.cast.triage = lambda request: refusal() if "poison" in request.first_text else label(request)
    for text in ("one", "poison", "two"):
        await world.say(text, live=False)
    await world.start()
    await world.watch()
    assert {report.text: report.state for report in await world.rows(Report)} == {
        "one": "noted",
        "poison": "unread",
        "two": "noted",
    }
    await world.posted(world.slack.dm(world.member), "would not triage")


async def test_a_revoked_model_key_is_told_once_and_loses_no_report(world):
    working = world.cast.triage
    world.cast.triage = in_order(HttpError(401, "authentication_error", "invalid x-api-key"))
    await world.start()
    await world.watch("--fix off")
    reports = []
    for text in (story.FIXABLE, story.HARD):
        reports.append(await world.say(text))
        await world.until(lambda: world.rows(Report, Report.ts == reports[-1], Report.not_before > 0))
    await world.posted(world.slack.dm(world.member), "ANTHROPIC_API_KEY")
    world.cast.triage = working
    await world.start()
    await world.settled()
    assert [world.slack.reactions(world.channel, ts) for ts in reports] == [["eyes"], ["eyes"]]
    assert len(world.told()) == 1


async def test_a_paused_watch_catches_up_and_one_that_lost_its_channel_pauses(world):
    await world.start()
    await world.watch("--fix off")
    await world.command("pause L1")
    report = await world.say(story.FIXABLE)
    await world.settled()
    assert not world.model.requests
    await world.command("resume L1")
    assert world.slack.reactions(world.channel, report) == ["eyes"]

    world.slack.fail("conversations.history", error="not_in_channel")
    await world.command("run L1")
    await world.posted(world.slack.dm(world.member), "/invite @loopbot")
    assert "paused" in await world.command("list")


async def test_a_triage_claim_lasts_as_long_as_its_call_and_a_dead_workers_soon_runs_out(world, monkeypatch):
    assert batches.CLAIM_SECONDS <= 45
    monkeypatch.setattr(batches, "CLAIM_SECONDS", 1)
    world.cast.triage = in_order(answer_json({"kind": "other"}, delay=600))
    await world.start()
    await world.watch()
    await world.say("slow to read")
    await world.model.until(lambda: world.model.requests)
    [claimed] = await world.rows(Report)
    await world.until(lambda: world.rows(Report, Report.not_before > claimed.not_before + 1))
    assert len(world.model.requests) == 1
    assert not await world.rows(Report, Report.not_before > time.time() + 1)


async def test_a_socket_that_goes_silent_is_replaced_and_what_it_lost_is_found(world):
    world.variables |= {"SLACK_APP_TOKEN": "", "SLACK_SIGNING_SECRET": "so-that-the-bot-opens-no-socket"}
    await world.start()
    async with socket_mode(world.parts.db, world.parts.slack, world.slack.app_token, ping_seconds=0.3):
        await world.slack.connected()
        await world.watch("--fix off")
        await world.slack.silence_socket()
        lost = await world.say(story.FIXABLE)
        await world.slack.until(lambda: world.slack.reactions(world.channel, lost))
        assert world.slack.sockets.lost


async def test_an_item_that_cannot_be_handled_holds_up_no_other_and_is_set_aside_with_a_notice(world):
    await world.start()
    await world.watch("--fix off")
    broken = Inbox(key="message:broken", kind="message", lane=f"person:{world.member}", payload={})
    broken.attempts = MOST_ATTEMPTS - 1
    await world.parts.db.transact(lambda session: session.add(broken))
    assert "L1" in await world.command("list")
    [notice] = world.told()
    assert "could not handle message:broken" in notice
