from bot.playground import story
from bot.playground.slack import buttons, visible_text
from bot.store.tables import Report
from tests.web import rows


async def open_home(world, user):
    await world.slack.open_home(user)
    await world.settled()
    return visible_text(world.slack.homes[user])


def commands(world, user):
    """Without those of L2, the digest that comes with a watch."""
    return [button["value"] for button in buttons(world.slack.homes[user]) if not button["value"].endswith(" L2")]


async def press(world, user, command):
    """Returns what the bot then said to the person."""
    before = len(world.told(user))
    await world.slack.click_home(user, command.split()[0], command)
    await world.settled()
    return "\n".join(world.told(user)[before:])


async def test_each_viewer_gets_the_buttons_that_they_may_use_and_each_click_is_answered(world):
    await world.start()
    await world.watch("--fix ask")
    owner, colleague = world.member, world.colleague
    await world.reply(await world.say(story.FIXABLE), "Shall I")
    await rows.store(world, rows.run("count the <!channel> orders", world.channel, ending=None))

    shown = await open_home(world, owner)
    assert all(words in shown for words in ("of $25.00", story.FIXABLE, "count the", "every hour"))
    assert "<!channel>" not in str(world.slack.homes[owner])
    fix, *others = commands(world, owner)
    assert others == ["leave 1", "stop R1", "pause L1", "run L1", "stop L1"]
    await open_home(world, colleague)
    assert commands(world, colleague) == [fix, "leave 1", "stop R1", "stop L1"]

    assert "Running L1" in await press(world, owner, "run L1")
    assert "Paused L1" in await press(world, owner, "pause L1")
    assert commands(world, owner)[-2:] == ["resume L1", "stop L1"]
    assert "Resumed L1" in await press(world, owner, "resume L1")
    assert "Stopping R1" in await press(world, owner, "stop R1")
    await press(world, owner, "leave 1")
    assert commands(world, owner) == ["pause L1", "run L1", "stop L1"]
    assert "decided already" in await press(world, colleague, fix)
    assert "Stopped L1" in await press(world, colleague, "stop L1")
    assert commands(world, colleague) == []


async def test_home_holds_only_what_the_viewer_may_see_and_fits_with_a_thousand_loops(world):
    slack = world.slack
    private = slack.add_channel("payroll", private=True, members=[world.member])
    await world.start()

    def report(number, text, channel):
        fields = {"reporter": world.member, "text": text, "title": text[:30], "state": "asking"}
        return Report(loop_id=1, channel=channel, ts=f"{number}.000001", **fields)

    await rows.store(
        world,
        rows.loop(world.colleague, world.channel),
        *(rows.loop(world.admin, world.channel) for _ in range(1000)),
        *(rows.run("x" * 5000, world.channel, ending=None) for _ in range(30)),
        *(report(number, "&" * 600, world.channel) for number in range(30)),
        report(30, "too long to quote " * 100, world.channel),
        rows.loop(world.member, private),
        rows.run("salaries", private, ending=None),
        rows.run("from a terminal", None, ending=None),
        report(31, "bonuses", private),
    )
    secrets = (private, "salaries", "bonuses")
    shown = await open_home(world, world.member)
    assert all(secret in shown for secret in secrets) and "from a terminal" not in shown
    shown = await open_home(world, world.admin)
    assert not any(secret in shown for secret in secrets) and "from a terminal" in shown

    assert "There may be more" in await open_home(world, world.colleague)
    assert 80 < len(slack.homes[world.colleague]["blocks"]) <= 100
    assert "pause L1" in commands(world, world.colleague), "one's own come first"
    assert "leave 31" not in commands(world, world.colleague), "an approval covers only text that was shown"

    for kind in ("guest", "outsider"):
        stranger = slack.add_user(kind, kind)
        assert (await open_home(world, stranger)).startswith("Only full members")
        assert len(slack.homes[stranger]["blocks"]) == 1
