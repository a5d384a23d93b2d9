import gc
import os

import pytest

from tests.world import open_world

OURS = ("ANTHROPIC_", "SLACK_", "GITHUB_", "LOOPBOT_")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every module
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def no_inherited_accounts():
    """No test may reach a real service or spend money, whatever the developer's shell holds."""
    for name in [name for name in os.environ if name.startswith(OURS)]:
        del os.environ[name]


@pytest.fixture
async def world(tmp_path):
    async with open_world(tmp_path) as world:
        yield world
