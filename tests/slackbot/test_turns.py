"""Mentions and direct messages."""

import asyncio
import json
import time

from bot.playground import story
from bot.playground.model import bash, by_step, create_file, in_order, replace_in_file, say, view_file
from bot.playground.slack import visible_text
from bot.store.pruning import prune
from bot.store.tables import Run
from bot.values import DAY
from tests.world import processes_with


async def test_a_mention_is_answered_from_the_repository_and_a_follow_up_goes_on_after_a_restart(world):
    view = view_file("shop/export.py")
    world.cast.agent = by_step(view, say("See `shop/export.py:3`. <!channel>"), say("Since the first commit."))
    await world.start()
    question = await world.mention("why does export drop the last row?")
    await world.reply(question, "shop/export.py:3")
    assert "3\t    for index in range(len(orders) - 1):" in world.asked("agent")[1].last_text
    assert (await world.ended(1)).ending == "answered"

    await world.say("I saw that on Tuesday too", world.colleague, thread_ts=question)
    await world.say("did you?", thread_ts=question)
    await world.settled()
    assert len(await world.rows(Run)) == 1

    await world.start()
    await world.mention("since when?", thread_ts=question)
    await world.reply(question, "Since the first commit.")
    last = world.asked("agent")[-1]
    assert last.step == 2
    assert "on Tuesday" in last.last_text
    assert "drop the last row" not in last.last_text
    assert not world.asked("evaluator")
    assert not world.github.pulls


async def test_a_direct_message_needs_no_repository_and_a_groups_is_answered_aside(world):
    world.cast.agent = by_step(say("A goal runs until its check passes."))
    await world.start(repos={})
    dm = world.slack.dm(world.member)
    await world.reply(await world.say("list three uses of a goal", channel=dm), "until its check passes", dm)
    assert not world.asked("agent")[0].tool_names

    world.cast.agent = by_step(say("For both of you."))
    group = world.slack.add_group_dm([world.member, world.colleague])
    await world.reply(await world.mention("hello", channel=group), "For both of you.", group)

    world.slack.scopes -= {"mpim:read", "mpim:history"}
    world.cast.agent = by_step(say("Only for you."))
    group = world.slack.add_group_dm([world.member, world.admin])
    assert "L1" in await world.command("weekdays at 9 say hello", name="/schedule", channel=group)
    await world.mention("and four?", channel=group, thread_ts=await world.say("three?", channel=group))
    await world.posted(dm, "Only for you.")


async def test_a_thread_is_remembered_when_the_bot_gains_a_repository(world):
    world.cast.agent, repos = by_step(say("I see no code.")), world.config["repos"]
    await world.start(repos={})
    thread = await world.mention("why are bills rounded?")
    await world.ended(1)
    await world.start(repos=repos)
    await world.mention("and now?", thread_ts=thread)
    await world.ended(2)
    assert "why are bills rounded?" in json.dumps(world.asked("agent")[1].body["messages"])

    await world.start(repos={"renamed": repos["shop"]})
    await world.mention("and under its new name?", thread_ts=thread)
    assert (await world.ended(3)).ending == "answered"


async def test_a_request_that_was_stopped_before_it_began_is_still_known_to_the_next(world):
    world.cast.agent = by_step(say("It rounds."))
    await world.start(repos={})
    await world.command("stop all")
    thread = await world.mention("how are bills split?")
    await world.until(lambda: world.rows(Run))
    await world.say("no, stop that :pray:", thread_ts=thread)
    await world.until(lambda: world.rows(Run, Run.stopped_by == "reporter"))
    await world.command("resume all", world.admin)
    assert (await world.ended(1)).ending == "stopped"
    await world.mention("go on after all", thread_ts=thread)
    await world.reply(thread, "It rounds.")
    assert "how are bills split?" in world.asked("agent")[-1].first_text


async def test_the_whole_thread_is_read_with_its_files_and_what_cannot_be_read_is_named(world):
    world.cast.agent = by_step(say("The disk is full."))
    await world.start(repos={})
    alert = await world.slack.say(world.channel, None, "", bot_id="B9", attachments=[{"title": "ENOSPC in worker"}])
    files = [
        world.picture(),
        world.slack.add_file("log.txt", b"\xef\xbb\xbfcaf\xc3\xa9 crashed"),
    ]
    await world.say("look", world.colleague, thread_ts=alert, files=files)
    bad = [world.slack.add_file("core.bin", b"\0\1\2"), world.slack.add_file("film.mov", b"x", size=30 * 2**20)]
    await world.mention("what happened?", thread_ts=alert, files=bad)
    answer = visible_text(await world.reply(alert, "The disk is full."))

    [request] = world.asked("agent")
    assert "ENOSPC in worker" in request.first_text
    assert "café crashed" in request.first_text
    assert [block["type"] for block in request.messages[0]["content"]].count("image") == 1
    assert "core.bin" in answer
    assert "film.mov is larger than 20 MB" in answer


async def test_a_thousand_message_thread_fits_the_context_and_the_budget(world):
    world.cast.agent = by_step(say("They agreed on blue."))
    root = await world.say("Which colour?", live=False)
    for number in range(1000):
        await world.say(f"opinion {number}: " + "words " * 60, thread_ts=root, live=False)
    await world.start(repos={})
    await world.mention("sum it up", thread_ts=root)
    assert "left out" in visible_text(await world.reply(root, "They agreed on blue."))
    assert "Which colour?" in world.asked("agent")[0].first_text
    assert "opinion 999:" in world.asked("agent")[0].first_text


async def test_a_long_answer_is_split_or_attached_and_never_cut(world):
    def essay(paragraphs):
        return "\n\n".join(f"Point {number}. " + "Detail. " * 60 for number in range(paragraphs))

    world.cast.agent = in_order(say(essay(30)), say(essay(120)))
    await world.start(repos={})
    first = await world.mention("explain")
    await world.reply(first, "Point 29.")
    assert all(f"Point {number}." in "".join(world.texts()) for number in range(30))
    await world.mention("explain it all")
    await world.ended(2)
    assert world.slack.uploads[0].content.decode() == essay(120).strip()


async def test_a_change_must_pass_the_tests_and_a_follow_up_goes_to_the_same_pull_request(world):
    world.cast.agent = by_step(
        replace_in_file("shop/export.py", '"item,cents"', '"item;cents"'),
        say("Changed."),
        bash("git checkout shop && echo '# Prices are in cents.' >> shop/export.py"),
        say("Added a comment instead."),
    )
    await world.start()
    thread = await world.mention("tidy the export")
    await world.reply(thread, "the checks pass")
    assert "test_no_orders_gives_only_the_header" in world.asked("agent")[2].last_text

    await world.settled()
    await prune(world.parts.db, time.time() + 31 * DAY)  # its review takes long
    world.cast.agent = by_step(create_file("NOTES.md", "Cents.\n"), say("Added notes."), say("You are welcome."))
    await world.mention("and add notes", thread_ts=thread)
    assert (await world.ended(2)).ending == "done"
    assert "tidy the export" in world.asked("agent")[-1].first_text
    [pull] = world.github.pulls
    assert world.remote("diff", "--name-only", "main", pull.head).split() == [
        "NOTES.md",
        "shop/export.py",
    ]

    await world.mention("thanks", thread_ts=thread)
    assert (await world.ended(3)).ending == "answered"


async def test_the_requester_and_mentions_steer_and_bystanders_do_not(world):
    go_on = asyncio.Event()

    async def agent(request):
        if request.step == 0:
            await go_on.wait()
            return bash("true")
        return say("Done as steered.")

    world.cast.agent = agent
    await world.start()
    thread = await world.mention("look into the export")
    await world.model.until(lambda: world.asked("agent"))
    await world.say("only the header", thread_ts=thread, files=[world.slack.add_file("core.bin", b"\0")])
    await world.say("lunch, anyone?", world.colleague, thread_ts=thread)
    await world.mention("and the footer", user=world.colleague, thread_ts=thread)
    await world.settled()
    go_on.set()
    await world.ended(1)

    heard = world.asked("agent")[1].last_text
    assert ("only the header" in heard, "and the footer" in heard, "lunch" in heard) == (True, True, False)
    assert len(await world.rows(Run)) == 1
    await world.reply(thread, "core.bin is neither a picture")


async def test_stop_ends_a_run_in_the_middle_of_a_command_or_a_call_and_keeps_its_patch(world):
    world.cast.agent = by_step(create_file("half.py", "done = False\n"), bash("sleep 987.25"))
    await world.start()
    thread = await world.mention("take your time")
    await world.slack.until(lambda: processes_with("987.25"))
    await world.say("Stop!", world.colleague, thread_ts=thread)
    run = await world.ended(1)
    assert (run.ending, run.reason) == ("stopped", "It was stopped by colleague.")
    assert b"done = False" in world.slack.uploads[0].content
    assert not processes_with("987.25")

    world.cast.agent = by_step(say("Too late.", delay=600))
    thread = await world.mention("think hard")
    await world.model.until(lambda: "think hard" in world.asked("agent")[-1].first_text)
    await world.click(await world.reply(thread, "Stop"), "stop")
    assert (await world.ended(2)).ending == "stopped"


async def test_a_question_is_answered_though_setup_fails(world):
    world.cast.agent = by_step(bash("cat shop/bills.py"), say("It rounds."))
    await world.start(repos={"shop": story.sample_settings(world.config["repos"]["shop"]["url"]) | {"setup": "false"}})
    await world.reply(await world.mention("how are bills split?"), "It rounds.")
    assert "ROUNDING" in world.asked("agent")[1].last_text
