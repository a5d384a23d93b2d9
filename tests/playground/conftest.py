import pytest

from bot.playground.slack import LocalSlack


@pytest.fixture
async def slack():
    async with LocalSlack() as slack:
        yield slack
