"""A proven fix with its pull request, and what people and CI then do to it."""

import asyncio

from bot.playground import story
from bot.playground.model import bash, by_step, say
from bot.playground.slack import visible_text
from bot.pulls.following import look_at_all
from tests.repos import commit, git
from tests.world import REPO

SKILLS = {"ci": "CI failed on a pull request", "review": "Reviewers with write access", "rebase": "carry the change"}
LOG = (
    "2027-01-02T10:00:0{0}.1234567Z \x1b[31mshop/export.py:{0}:1: error: the module has no docstring\x1b[0m\n"
    "2027-01-02T10:00:09.0000000Z ##[error]Process completed with exit code 1.\n"
    "2027-01-02T10:00:10.0000000Z Cleaning up orphan processes\n"
)


def play(world, job, *replies):
    """The agent's lines for one kind of job."""
    other, script = world.cast.agent, by_step(*replies)
    world.cast.agent = lambda request: (script if SKILLS[job] in request.system else other)(request)


def briefs(world, job):
    return [
        request.first_text for request in world.asked("agent") if SKILLS[job] in request.system and not request.step
    ]


async def proposed(world, **config):
    """The report's thread and its pull request."""
    await world.start(**config)
    await world.watch()
    report = await world.say(story.FIXABLE)
    await world.ended(1)
    return report, world.github.pulls[0]


async def reached(world):
    """A goal's thread and its pull request, which are much quicker to get than a proof."""
    other, world.cast.agent = world.cast.agent, by_step(bash("touch NOTES.md"), say("Added."))
    await world.start()
    goal = await world.mention("/goal keep notes --check `ls | grep NOTES`")
    await world.ended(1)
    world.cast.agent = other
    return goal, world.github.pulls[0]


async def look(world):
    """What the bot does by itself once a minute."""
    await look_at_all(world.parts)
    await world.settled()


def thread(world, ts, channel=None):
    return [visible_text(reply) for reply in world.slack.bot_replies(channel or world.channel, ts)]


def said(texts, words):
    return sum(words in text for text in texts)


def tip(world, branch):
    return world.github.branches(REPO)[branch]


async def push(world, branch, files):
    """A person's commit, on a branch that starts from main if it is new."""

    def work():
        bare = str(world.github.git_dir(REPO))
        git(world.sample, "fetch", "--quiet", bare, branch if branch in world.github.branches(REPO) else "main")
        git(world.sample, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        sha = commit(world.sample, files)
        git(world.sample, "push", "--quiet", bare, f"HEAD:refs/heads/{branch}")
        return sha

    return await asyncio.to_thread(work)
