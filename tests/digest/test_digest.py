import asyncio
import re
import time

from sqlmodel import update

from bot.playground.model import answer_json, refusal, spend_limit
from bot.playground.slack import visible_text
from bot.store.tables import Flag, Loop
from tests.digest.scripts import (
    DAY,
    NUMBERED,
    crowd,
    digests,
    first_line_of_each,
    is_part,
    linked,
    numbers,
    point,
    run,
    said,
    take_notes,
)


async def test_a_digest_links_real_messages_finds_old_threads_and_never_repeats_itself(world):
    def notes(request):
        themes = [
            point(request, "Exports *fail* <!channel> <https://evil.test|here>", "export fails"),
            {"text": "Invented", "sources": [0, -1, 999]},
            point(request, "Stale", "Which database"),
        ]
        decisions = [point(request, f"@{world.colleague} chose PostgreSQL", "PostgreSQL")]
        asking = numbers(request, "Please send") + numbers(request, "is the VPN")
        settled = numbers(request, "Who knew")
        return answer_json({"themes": themes, "decisions": decisions, "asking": asking, "settled": settled})

    asked, world.slack.page_size = take_notes(world, notes), 3
    said(world, "Old news", ago=2 * DAY)
    old = said(world, "Which database", ago=60 * DAY)
    said(world, "Old reply", ago=59 * DAY, thread_ts=old)
    choice = said(world, "PostgreSQL it is", user=world.colleague, thread_ts=old)
    ancient = said(world, "Ancient", ago=200 * DAY)
    said(world, "Also sent to the channel", thread_ts=ancient, subtype="thread_broadcast")
    failure, waiting = said(world, "The export fails"), said(world, "How do I log in? <!here>")
    said(world, "Under the stairs", user=world.colleague, thread_ts=said(world, "Where is the VPN guide?"))
    said(world, "Who knew?")
    plea = said(world, "Please send me the invoice", user=world.colleague)
    await world.start()
    await world.command("digest")
    world.slack.pings.clear()

    await world.click(world.slack.bot_posts(world.channel)[0], "run")
    [post], [request] = digests(world), asked
    text = visible_text(post)
    assert linked(post) == {choice, failure, waiting, plea}
    for words in ("8 messages", "∗fail∗ <!channel>", "colleague chose PostgreSQL", "reporter: How do I log in?"):
        assert words in text
    assert "Invented" not in text and "Stale" not in text and not world.slack.pings
    assert "<https://evil" not in str(post["blocks"])
    assert request.model == world.parts.config.models.small
    assert "Old news" not in request.first_text and "Old reply" not in request.first_text
    assert len(numbers(request, "Also sent")) == 1

    await world.start()
    assert await run(world) is None
    assert len(asked) == 1
    assert "Nothing new" in world.told()[0]


async def test_the_clock_brings_one_digest_for_a_whole_gap(world):
    asked = take_notes(world)
    await world.start()
    await world.command("digest at 7:30")
    said(world, "Four days ago", ago=4 * DAY)
    said(world, "Six days ago", ago=6 * DAY)
    [loop] = await world.rows(Loop)
    assert loop.schedule["cron"] == "30 7 * * *"
    slept = update(Loop).values(next_tick=loop.next_tick - 4 * DAY, memory={"since": time.time() - 5 * DAY})
    await world.parts.db.transact(lambda session: session.exec(slept))
    await world.start()
    assert "3 ticks missed" in visible_text(await world.posted(world.channel, "1 message since"))
    await world.settled()
    assert len(digests(world)) == 1
    assert numbers(asked[0], "Four days") and not numbers(asked[0], "Six days")


async def test_a_big_day_is_read_in_parts_and_a_crash_pays_for_none_of_them_twice(world):
    merging = asyncio.Event()

    async def notes(request):
        if is_part(request):
            return refusal() if numbers(request, "note-0.") else first_line_of_each(request)
        if not merging.is_set():
            merging.set()
            await restarted.wait()
        many = [{"text": f"Point {number} " + "word " * 14, "sources": [1, 2]} for number in range(15)]
        return answer_json({"themes": many, "decisions": many, "questions": many})

    restarted, asked = asyncio.Event(), take_notes(world, notes)
    crowd(world, 600)
    await world.start()
    await world.command("digest")
    await world.slack.command(world.channel, world.member, "/loopbot", "run L1")
    await asyncio.wait_for(merging.wait(), 60)
    parts = list(filter(is_part, asked))
    lines = [line for part in parts for _, line in NUMBERED.findall(part.first_text)]
    assert len(set(lines)) == len(lines) == 600
    assert len(parts) == 4 and all(len((part.system + part.first_text).encode()) < 90_000 for part in parts)

    said(world, "Said while it was down")
    await world.stop()
    restarted.set()
    await world.start()
    post = await world.posted(world.channel, "600 messages since")
    [refused] = [part for part in parts if numbers(part, "note-0.")]
    assert [part.first_text for part in filter(is_part, asked)][4:] == [refused.first_text]
    text = visible_text(post)
    assert f"{len(numbers(refused, 'note-'))} of 600 messages not summarised" in text
    assert text.count("• Point") + sum(map(int, re.findall(r"and (\d+) more", text))) == 45
    assert 150 < len(re.findall(r"\w\S*", re.sub("<[^>]*>", "", text))) < 240
    await world.settled()
    assert not await world.rows(Flag, Flag.key.startswith("digest/"))
    assert "1 message since" in await run(world)


async def test_the_account_and_the_unanswered_go_out_without_the_model(world):
    asked = take_notes(world, lambda _: spend_limit())
    await world.start()
    await world.watch("--fix off")
    await world.say("Can anybody help me?")
    await world.settled()
    text = await run(world, "L2")
    for words in ("not summarised: the model is unavailable", "reporter: Can anybody", "Reports: 1 other", "Spent: $"):
        assert words in text
    assert "spend limit" in world.told()[0]

    await world.command("pause L1")
    await world.start(caps={"loop_usd": 0.000001})
    said(world, "More")
    assert "1 of 1 message not summarised: the budget is spent" in await run(world, "L2")
    assert len(asked) == 1


async def test_privacy_is_checked_when_a_digest_is_made_and_at_each_tick(world):
    take_notes(world, lambda request: answer_json({"themes": [point(request, "A merger", "merger")]}))
    slack, mine = world.slack, world.slack.dm(world.member)
    secret = slack.add_channel("secret", private=True, members=[world.member, world.admin])
    board = slack.add_channel("board", private=True, members=[world.member, world.admin])
    shared = slack.add_channel("partners", shared=True, members=[world.member])
    await world.start()
    assert "you are not" in await world.command("digest #secret", world.colleague)
    assert "Choose another" in await world.command("digest #secret --report-to #feedback")
    assert "Choose another" in await world.command("digest --report-to #partners")
    assert "L1" in await world.command("digest #secret, #feedback --report-to #board")
    assert "L2" in await world.command("digest #secret")
    assert "L3" in await world.command("digest", channel=shared)
    assert [loop.channel for loop in await world.rows(Loop)] == [board, world.member, world.member]
    assert secret not in await world.command("list", world.colleague)

    said(world, "The merger is on", channel=secret)
    assert "A merger" in await run(world, channel=board)

    slack.channels[board].members.append(world.colleague)
    said(world, "The merger is off", channel=secret)
    assert "I may not post it in" in await run(world, channel=mine)

    slack.channels[secret].members.remove(world.member)
    said(world, "The merger is on again", channel=secret)
    said(world, "Lunch")
    text = await run(world, channel=mine)
    assert "which you are not in" in text and "merger" not in text

    slack.channels[secret].bot_is_member = False
    said(world, "Dinner")
    assert "I could not read" in await run(world, channel=board)
    assert len(digests(world, board)) == 2 and not world.texts() and not world.texts(shared)


async def test_a_digest_that_can_read_nothing_pauses_and_later_catches_up(world):
    take_notes(world)
    support = world.slack.add_channel("support")
    said(world, "Hello", channel=support)
    await world.start()
    await world.command("digest #support")
    world.slack.channels[support].bot_is_member = False
    for _ in range(3):
        assert "I could not read" in await run(world)
    assert "I paused L1: it could read none of its channels" in world.told()[0]
    world.slack.channels[support].bot_is_member = True
    await world.command("resume L1")
    assert "1 message since" in await run(world)


async def test_a_watch_brings_a_digest_that_can_be_declined_and_ends_with_it(world):
    async def living():
        loops = await world.rows(Loop, Loop.kind == "digest", Loop.state == "active")
        return [(loop.channel, loop.schedule["cron"], loop.schedule["zone"]) for loop in loops]

    team = world.slack.add_channel("team")
    world.slack.users[world.member]["tz"] = "Asia/Kolkata"
    await world.start()
    await world.watch()
    assert await living() == [(world.channel, "0 9 * * *", "Asia/Kolkata")]
    await world.click(world.slack.bot_posts(world.channel)[0], "no-digest")
    await world.watch("--fix off")
    assert not await living()
    await world.watch("--digest 17:30")
    await world.watch("--report-to #team")
    assert await living() == [(team, "30 17 * * *", "Asia/Kolkata")]
    assert "L3 ends too" in await world.command("unwatch")

    await world.watch("--digest off")
    assert not await living()
    await world.watch("--digest on")
    await world.command("stop L4")
    said(world, "Anybody?")
    assert await run(world, "L5") is None
    assert not await living()

    await world.watch()
    await world.mention("digest weekdays at 8")
    await world.settled()
    assert "L7 was asked for by itself" in await world.command("unwatch")
    assert await living() == [(world.channel, "0 8 * * 1-5", "Asia/Kolkata")]
