import asyncio
import time

from bot.playground import story
from bot.playground.cast import verdict
from bot.playground.model import by_step, in_order, say
from bot.playground.slack import visible_text
from bot.store.tables import Loop, Pull, Run, Tick
from tests.timed.ticking import change, rested, tick


async def test_a_loop_remembers_speaks_only_of_news_and_suggests_a_longer_interval(world):
    world.cast.agent = in_order(say("Two TODOs."), say("Two TODOs."), say("Three TODOs."), say("NOTHING NEW"))
    owner = world.slack.add_user("owner", tz="Asia/Kolkata")
    await world.start(repos={})
    await world.command("count the TODOs every 6 hours", name="/loop", user=owner)
    [card] = world.slack.bot_posts(world.channel)
    assert world.labels(card) == ["Try once now", "Stop"]
    assert visible_text(card).count(" · ") == 2
    for words in ("every 6 hours", "Asia/Kolkata", "$8.00 a day at most", "7 days", "no network"):
        assert words in visible_text(card)
    assert "Only its owner" in await world.click(card, "run")

    await world.click(card, "run", user=owner)
    await rested(world, 1)
    await tick(world, ago=19 * 3600)
    await tick(world)
    assert world.texts()[1:] == ["Two TODOs.", "Three TODOs."]
    assert "<last_report>\nTwo TODOs." in world.asked("agent")[1].first_text
    assert [row.missed for row in await world.rows(Tick)] == [0, 3, 0]
    listed = await world.command("", name="/loop")
    assert all(words in listed for words in ("L1", "owner", "next", "last run: answered", "today"))
    assert "Nothing is running" in await world.command("", name="/schedule")

    for _ in range(6):
        await tick(world)
    assert len(world.texts()) == 3
    [offer] = world.slack.bot_posts(dm := world.slack.dm(owner))
    await world.click(offer, "slow", user=owner, channel=dm)
    assert (await rested(world, 1)).schedule["every"] == 86_400
    assert "Stopped L1" in await world.command("stop", name="/loop")


async def test_pacing_overlap_three_failures_and_expiry(world):
    release = asyncio.Event()

    async def slow(_):
        await release.wait()
        return say("Building.\nNEXT: 500")

    world.cast.agent = slow
    await world.start(repos={})
    await world.command("see how the build does", name="/loop")
    await world.command("run L1")
    assert "still at work" in await world.command("run L1")
    await change(world, 1, next_tick=time.time())
    await world.settled()
    assert len(await world.rows(Tick)) == 1
    release.set()
    assert (await rested(world, 1)).schedule["every"] == 3600
    assert world.texts()[1:] == ["Building."]

    world.cast.agent = lambda _: say("BLOCKED: I have no build log.")
    assert [(await tick(world)).state for _ in range(3)] == ["active", "active", "paused"]
    assert sum("no build log" in text and "needs a person" in text for text in world.texts()) == 1
    assert "same way 3 times" in world.told()[0]
    await world.command("resume L1")
    loop = await tick(world)
    assert loop.state == "active"

    await change(world, 1, spec=loop.spec | {"expires": time.time()})
    calls = len(world.model.requests)
    assert (await tick(world)).note == "expired"
    assert len(world.model.requests) == calls
    dm = world.slack.dm(world.member)
    await world.click(await world.posted(dm, "has expired"), "renew", channel=dm)
    loop = await rested(world, 1)
    assert loop.state == "active"
    assert loop.spec["expires"] > time.time() + 6 * 86_400


async def test_a_source_wakes_the_model_only_with_new_data_until_the_evaluator_ends_it(world, monkeypatch):
    feed = world.folder / "feed"
    feed.write_text("error one")
    monkeypatch.setenv("SLACK_BOT_TOKEN", "not for sources")
    world.variables["VARIABLES"] = {"ERRORS_KEY": "hunter2", "SLACK_BOT_TOKEN": "not for sources"}
    command = f'cat {feed} && echo " key=$ERRORS_KEY slack=$SLACK_BOT_TOKEN."'
    world.cast.agent = in_order(say("One error."), say("All clear."))
    world.cast.evaluator = in_order(verdict("not_met"), verdict("met", "The feed is clear."))
    await world.start(repos={}, sources={"errors": {"command": command, "env": ["ERRORS_KEY"]}})
    await world.command("5m report errors --source Errors --until no error is left", name="/loop")
    await tick(world)
    await tick(world)
    [request] = world.asked("agent")
    assert "<source>\nerror one key=[secret] slack=.\n</source>" in request.first_text

    feed.unlink()
    await tick(world)
    feed.write_text("none")
    assert (await tick(world)).state == "stopped"
    _, first, failure, second, end = world.texts()
    assert (first, second) == ("One error.", "All clear.")
    assert "exited with 1" in failure
    assert "The feed is clear." in end
    assert len(world.model.requests) == 4


async def test_scripts_run_in_the_sandbox_and_cost_nothing(world):
    feed = world.folder / "feed"
    await world.start(repos={}, sources={"feed": {"command": f"cat {feed}"}})
    script = f"cat; test -e {feed} && echo escaped; true"
    until = "grep -q over $LOOPBOT_SOURCE"
    await world.command(f"1h --source feed --if `grep -qv skip` --run `{script}` --until `{until}`", name="/loop")
    assert "$0.00" in world.texts()[0]
    for data in ("one", "one", "skip", "over"):
        feed.write_text(data)
        loop = await tick(world)
    _, output, end = world.texts()
    assert output.endswith("one")
    assert "is done" in end
    assert loop.state == "stopped"
    assert not world.model.requests


async def test_a_change_becomes_one_draft_pull_request_and_guests_see_no_code(world):
    world.slack.add_user("visitor", "guest")
    lobby = world.slack.add_channel("lobby")
    world.cast.agent = by_step(*story.GOOD_FIX)
    await world.start()
    assert "direct messages" in await world.command("daily at 9 mend the export", name="/schedule", channel=lobby)
    await tick(world)
    await tick(world)
    assert [run.ending for run in await world.rows(Run)] == ["done", "done"]
    assert len(await world.rows(Pull)) == 1
    assert sum("waits for review" in text for text in world.told()) == 1
    assert not world.texts(lobby)


async def test_an_end_in_the_tasks_own_words_counts(world):
    await world.start(repos={})
    for text in ("1h check the build until it passes", "1h list the orders that wait until approved"):
        await world.command(text, name="/loop")
    assert [loop.spec["until_words"] for loop in await world.rows(Loop)] == ["it passes", None]


async def test_a_one_off_survives_a_restart_and_bad_input_creates_nothing(world):
    shared = world.slack.add_channel("partners", shared=True)
    world.cast.agent = lambda _: say("REMINDER: Stand-up!")
    await world.start(repos={})
    for text, cause in {
        "/loop 0m look": "between a minute",
        "/loop 5m look --until 30 February": "not a time that is still to come",
        "/loop 5m look --until yesterday": "not a time that is still to come",
        "/loop 5m": "Say what to do",
        "/loop 5m look --source nowhere": "no source named nowhere",
        "/loop 5m look --repo nowhere": "no repository named",
        "/schedule 0 9 30 2 * look": "never fires",
        "/schedule 2020-01-01 09:00 look": "in the past",
        "/schedule daily at 9 Mars/Olympus look": "no time zone",
        "/schedule sometimes look": "does not say clearly",
    }.items():
        name, _, rest = text.partition(" ")
        answer = await world.command(rest, name=name)
        assert cause in answer, text
        assert answer.count("For example") == 1, text
    assert not await world.rows(Loop)

    await world.command("in 2 hours remind us of the stand-up", name="/schedule", channel=shared)
    await world.command("run L1")
    assert (await rested(world, 1)).state == "active"
    [loop] = await world.rows(Loop)
    await world.command("pause L1")
    past = time.time() - 60
    await change(world, 1, schedule=loop.schedule | {"once": past}, next_tick=past)
    await world.start()
    await world.command("resume L1")
    assert (await rested(world, 1)).state == "stopped"
    assert world.told() == ["Stand-up!", "Stand-up!"]
    assert not world.texts(shared)

    await world.command("5m look for new Sentry errors --if `curl -f https://example.com/up`", name="/loop")
    assert "cannot reach `Sentry`" in world.texts()[0]
    assert "cannot reach anything" in world.texts()[0]
