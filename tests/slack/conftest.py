import pytest

from bot.playground.slack import LocalSlack
from bot.slack.client import Slack
from bot.slack.outbox import Place
from bot.store.database import Database
from tests.slack.office import Office


@pytest.fixture
async def local():
    async with LocalSlack() as local:
        yield local


@pytest.fixture
async def slack(local):
    async with Slack(local.bot_token, local.api_url) as slack:
        yield slack


@pytest.fixture
def channel(local):
    return local.add_channel("feedback")


@pytest.fixture
def reporter(local):
    return local.add_user("reporter")


@pytest.fixture
async def office(slack, tmp_path):
    async with Database(f"sqlite:///{tmp_path}/loopbot.db") as db:
        yield Office(db, slack)


@pytest.fixture
async def thread(local, channel, reporter):
    return Place(channel, await local.say(channel, reporter, "Export drops the last row"))
