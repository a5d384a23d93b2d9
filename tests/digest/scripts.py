"""A scripted note-taker, and ways to fill a channel and get its digest."""

import re
import time

from bot.playground.model import answer_json
from bot.playground.slack import visible_text

NUMBERED = re.compile(r"^\[(\d+)\] (.*)$", re.MULTILINE)
DAY = 86_400


def numbers(request, words):
    return [int(number) for number, line in NUMBERED.findall(request.first_text) if words in line]


def point(request, text, words):
    return {"text": text, "sources": numbers(request, words)}


def is_part(request):
    return "asking" in request.fields


def first_line_of_each(request):
    return answer_json({"themes": [{"text": "Something was said", "sources": [1]}]})


def take_notes(world, script=first_line_of_each):
    return world.intercept({"themes", "chores"}, script)


def said(world, text, ago=0, user=None, channel=None, **fields):
    """A message that is in the history, and was never an event."""
    fields |= {"text": text, "ts": f"{time.time() - ago:.6f}" if ago else None}
    return world.slack.post(world.slack.channels[channel or world.channel], user or world.member, fields, False)["ts"]


def crowd(world, count):
    """About 180 of these fill a part."""
    for number in range(count):
        said(world, f"note-{number}. {'The export was slow again this morning. ' * 10}", ago=3600 - number)


def digests(world, channel=None):
    posts = world.slack.bot_posts(channel or world.channel)
    return [post for post in posts if "ends this digest" in visible_text(post)]


async def run(world, loop="L1", channel=None):
    """The text of the digest that this brings to the channel, if it brings one."""
    before = len(digests(world, channel))
    await world.command(f"run {loop}")
    new = digests(world, channel)[before:]
    assert len(new) <= 1
    return visible_text(new[0]) if new else None


def linked(post):
    """The ts of each message that it links to."""
    return {f"{found[:-6]}.{found[-6:]}" for found in re.findall(r"/archives/\w+/p(\d+)", str(post["blocks"]))}
