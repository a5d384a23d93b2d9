from bot.playground import story
from bot.playground.slack import visible_text
from bot.store.tables import Loop


async def test_a_watch_answers_with_a_card_and_can_be_listed_changed_and_ended(world):
    await world.start()
    assert "Nothing is running" in await world.command("list")
    await world.command("WATCH\u00a0#feedback —every 2H --Repo “Shop”")
    [card] = world.slack.bot_posts(world.channel)
    for words in ("L1", "every 2 hours", "`shop`", "$2.00", "$10.00 a day"):
        assert words in visible_text(card)
    assert world.labels(card) == ["Stop", "Try it on last week", "No digest"]
    assert "nothing to try" in await world.click(card, "pilot")

    await world.watch("--fix off")
    [loop] = await world.rows(Loop, Loop.kind == "watch")
    assert (loop.schedule["every"], loop.spec["fix"]) == (7200, "off")
    await world.say(story.FIXABLE)
    await world.settled()
    assert "1 noted" in await world.command("status l1")
    assert "L1, claude-haiku-5-5" in await world.command("spend")

    await world.command("digest on mondays")
    assert "at 09:00 on Monday" in world.texts()[-1]
    await world.command("stop L2")

    await world.mention("unwatch")
    await world.settled()
    assert "Nothing is running" in await world.command("list")
    assert "/loopbot watch" in await world.command("")


async def test_a_mistake_gets_its_cause_and_an_example_and_creates_nothing(world):
    elsewhere = world.slack.add_channel("elsewhere", bot_is_member=False)
    old = world.slack.add_channel("old")
    world.slack.channels[old].archived = True
    await world.start()
    for text, cause in {
        f"watch <#{elsewhere}|elsewhere>": "/invite @loopbot",
        f"watch <#{old}|old>": "#old is archived",
        "watch #nowhere": "/invite @loopbot",
        "watch --repo shp": "I know: shop",
        "watch --every 0m": "between a minute and a year",
        "watch --fix maybe": "auto, ask or off",
        "watch --digest maybe": "--digest takes off, on or a time",
        "digest at 25:00": "no such time of day",
        "digest tomorrow 9:00": "A digest repeats",
        "digest off": "`stop ID` ends it",
        "goal help": "Say what the goal is",
        "loop pause L3": "That is no task",
        "digest #nowhere": "/invite @loopbot",
        "watch --evry 1h": "Did you mean --every?",
        "stop R9": "There is no R9",
        "pause": "Give an id",
        "goal --check `true`": "Say what the goal is",
        "goal x --budget $6": "takes an admin",
        "goal x --rounds many": "whole number",
        "goal x --at-least 3": "need a --check",
    }.items():
        answer = await world.command(text)
        assert cause in answer, text
        assert "For example" in answer, text
    assert "Did you mean `/loopbot watch" in await world.command("wtach")
    assert "named <!channel>." in await world.command("watch --repo &lt;!channel&gt;")
    assert not await world.rows(Loop)
    assert not world.model.requests
