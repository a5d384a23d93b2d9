import pytest

from bot.playground.model import in_order, say


@pytest.fixture
def held(world):
    """A world whose fixes begin and then get no answer, so that no test waits for a proof."""
    world.cast.agent = in_order(say("Too late.", delay=600))
    world.config["caps"] = {"open_pull_requests": 9, "fixes_per_reporter": 9}
    return world
