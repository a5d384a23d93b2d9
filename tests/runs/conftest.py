import contextlib
from functools import partial

import pytest

from bot.config import Config
from bot.model.spending import spent_by_run
from bot.playground.cast import Cast, role_of
from bot.playground.model import ScriptedModel
from bot.playground.story import sample_settings
from bot.runs.goals import caps_from, goal_from, goal_spec
from bot.runs.queue import start_run
from bot.settings import Settings
from bot.store.tables import Run
from handlers.worker import open_worker
from tests.repos import make_repo

FILES = {
    "app.py": "LIMIT = 0\n",
    "check.sh": "grep -q 'LIMIT = 777' app.py || { echo 'FAILED: wrong limit'; exit 1; }\n",
}


class Shop:
    """A worker with no Slack and no engine, on a repository whose check wants LIMIT = 777."""

    def __init__(self, folder, model, stack):
        self.folder, self.model, self.cast, self._stack = folder, model, model.script, stack
        self.repo = folder / "repo"
        make_repo(self.repo, FILES)
        self.worker = None

    async def open(self, **config):
        variables = {"ANTHROPIC_API_KEY": self.model.api_key, "ANTHROPIC_BASE_URL": self.model.url}
        settings = Settings.model_validate(variables | {"LOOPBOT_HOME": self.folder / "home"})
        config = Config.model_validate({"repos": {"repo": sample_settings(str(self.repo))}} | config)
        self.worker = await self._stack.enter_async_context(open_worker(settings, config))
        self.db = self.worker.db
        return self

    async def start(self, check="sh check.sh", at_least=None, at_most=None, rounds=None, budget=None, **columns):
        if not self.worker:
            await self.open()
        caps = caps_from(self.worker.config.caps, rounds, budget)
        spec = goal_spec("Set the right limit", "repo", goal_from(check, at_least, at_most, ()), caps)
        return (await self.db.transact(partial(start_run, spec=spec, **columns))).id

    async def finish(self, run_id):
        await self.worker.continue_run(run_id)
        return await self.db.transact(lambda session: session.get_one(Run, run_id))

    async def goal(self, **options):
        return await self.finish(await self.start(**options))

    async def spent(self, run):
        return await self.db.transact(partial(spent_by_run, run_id=run.id))

    def asked(self, role):
        return [request for request in self.model.requests if role_of(request) == role]


@pytest.fixture
async def shop(tmp_path):
    async with ScriptedModel(Cast()) as model, contextlib.AsyncExitStack() as stack:
        yield Shop(tmp_path, model, stack)
        assert not model.rejected or model.context_window < 1_000_000
