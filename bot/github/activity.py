"""All that a watch needs to know of a pull request. Each request is conditional, so looking again is free."""

from dataclasses import dataclass

from bot.github.checks import CI, read_ci
from bot.github.client import GitHub
from bot.github.pulls import PullRequest, get_pull
from bot.github.remarks import Remark, from_others, read_remarks


@dataclass(frozen=True)
class Activity:
    slug: str
    pull: PullRequest
    ci: CI
    remarks: list[Remark]  # all but the bot's own
    conversation: list[Remark]  # with them


async def read_activity(github: GitHub, slug: str, number: int) -> Activity:
    pull = await get_pull(github, slug, number)
    if pull.state != "open":
        return Activity(slug, pull, CI([]), [], [])
    remarks = await read_remarks(github, slug, number)
    return Activity(slug, pull, await read_ci(github, slug, pull.head), await from_others(github, remarks), remarks)
