"""The browser skill, with the real Chromium in the real sandbox."""

import io

from PIL import Image

from bot.playground.model import bash, by_step, say, view_file
from bot.playground.story import sample_settings
from tests.repos import commit

SHOT = (
    "python3 /tmp/skills/browser/scripts/shot.py --serve 'python3 -m http.server 8000 -d site' "
    "--url http://localhost:8000/ --size 320x240"
)
PAGE = '<body style="background: red"><script>missing()</script><button onclick="this.remove()">Pay</button>'
LOOK = view_file("/tmp/shot.png")


def colour(data):
    image = Image.open(io.BytesIO(data))
    assert image.size == (320, 240)
    return max(zip(image.getpixel((200, 200)), ("red", "green", "blue"), strict=True))[1]


def images(message):
    inner = [part for block in message["content"] if block["type"] == "tool_result" for part in block["content"]]
    return [block for block in message["content"] + inner if block["type"] == "image"]


async def start(world, **config):
    commit(world.sample, {"site/index.html": PAGE})
    await world.start(repos={"shop": sample_settings(world.github.add_repo("example/site", world.sample))}, **config)


async def test_a_visual_fix_is_a_draft_that_needs_review_and_only_once_the_pictures_differ_and_the_tests_pass(world):
    world.cast.label = lambda _: {"kind": "bug", "title": "The page is red"}
    world.cast.agent = by_step(
        bash(f"{SHOT} --js \"document.querySelector('button').click(); document.querySelectorAll('button').length\""),
        LOOK,
        bash("echo '<!-- blue -->' >> site/index.html; echo forged > /tmp/shot.png"),
        say("Fixed."),
        bash("sed -i s/red/blue/ site/index.html; sed -i s/item,cents/item/ shop/export.py"),
        say("Fixed now."),
        bash("git checkout shop"),
        say("The background was red."),
    )
    await start(world)
    world.slack.channels[world.channel].members.append(world.slack.add_user("visitor", "guest"))
    await world.watch()
    report = await world.say("The page is all red, and should be blue")
    run = await world.ended(1)

    asked = world.asked("agent")
    assert "- browser:" in asked[0].system
    assert "missing is not defined" in asked[1].last_text
    assert "gives 0" in asked[1].last_text
    assert len(images(asked[2].messages[-1])) == 1
    assert "pictures are the same" in asked[4].last_text
    assert "test_no_orders_gives_only_the_header" in asked[6].last_text
    [review] = world.asked("evaluator")
    assert len(images(review.messages[0])) == 2

    [pull] = world.github.pulls
    assert (run.ending, pull.draft, pull.labels) == ("blocked", True, ["needs review"])
    assert "Only before and after pictures" in pull.body
    assert not any("Fixed, with proof" in text for text in world.texts())
    shown = [(file.name, colour(file.content), file.thread_ts) for file in world.slack.uploads]
    assert shown == [("R1-before.jpg", "red", report), ("R1-after.jpg", "blue", report)]


async def test_the_operators_browser_is_used_and_a_picture_that_no_evaluator_saw_is_kept_from_guests(world):
    world.cast.agent = by_step(
        bash(SHOT.replace("http.server", "no_such_server")), bash(f"{SHOT}; ls /tmp"), say("It is red.")
    )
    (browser := world.folder / "my-browser").write_text('#!/bin/sh\ntouch /tmp/mine; exec chromium "$@"\n')
    browser.chmod(0o755)
    await start(world, sandbox={"chromium": browser})
    world.slack.channels[world.channel].members.append(world.slack.add_user("visitor", "guest"))
    await world.mention("show me the home page")
    assert (await world.ended(1)).ending == "answered"
    assert "No module named no_such_server" in world.asked("agent")[1].last_text
    assert "mine" in world.asked("agent")[2].last_text
    [file] = world.slack.uploads
    assert (colour(file.content), file.channel) == ("red", world.slack.dm(world.member))
