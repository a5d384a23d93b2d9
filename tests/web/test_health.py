"""/healthz, which a supervisor may restart the bot by."""

import time
from functools import partial

import pytest
from aiohttp.test_utils import TestClient, TestServer
from aiohttp.web import Application

from bot.routines.due import TICKS_AT_ONCE
from bot.routines.lifecycle import fire
from bot.store.brake import pull_brake
from bot.store.database import Database
from bot.store.inbox import receive
from bot.store.tables import Loop, Run
from handlers.web.health import Health


def fill_with_other_ticks(session):
    for number in range(TICKS_AT_ONCE):
        receive(session, "tick", str(number), {}, lane="loop:2")


HOLDING_IT_BACK = {
    "nothing": (lambda session: None, 503),
    "the brake": (partial(pull_brake, by="admin"), 200),
    "its last tick": (partial(fire, loop_id=1, tick="earlier"), 200),
    "its last tick's run": (lambda session: session.add(Run(kind="turn", spec={}, loop_id=1)), 200),
    "a lack of room": (fill_with_other_ticks, 200),
}


@pytest.mark.parametrize("what", HOLDING_IT_BACK)
async def test_a_late_tick_is_a_failing_clock_only_if_nothing_holds_it_back(tmp_path, what):
    hold_back, status = HOLDING_IT_BACK[what]
    late = Loop(kind="loop", owner="U1", channel="C1", spec={}, schedule={"every": 60}, next_tick=time.time() - 600)
    async with Database(f"sqlite:///{tmp_path}/test.db") as db:
        await db.transact(lambda session: session.add(late))
        await db.transact(hold_back)
        app = Application()
        app.add_routes([Health(db).route()])
        async with TestClient(TestServer(app)) as client, client.get("/healthz") as answer:
            assert (answer.status, (await answer.json())["clock"]) == (status, status == 200)
