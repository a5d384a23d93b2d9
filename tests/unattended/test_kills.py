"""Short, seeded versions of benchmarks/kills.py."""

import asyncio
import signal

from bot.playground.model import bash
from bot.store.tables import Run
from tests.bills import billed_usd
from tests.unattended import troubles
from tests.unattended.chaos import Chaos
from tests.unattended.fleet import open_fleet


async def test_nothing_is_lost_or_doubled_under_kills_and_faults(world):
    async with open_fleet(world) as fleet:
        chaos = Chaos(fleet, seed=1, faults=True)
        await chaos.play(
            reports=12, bugs=3, kills=3, gap=1.5, outages=(troubles.full_disk, troubles.poison, troubles.spend_limit)
        )
        assert (await chaos.wind_down())[1] == [0]
        assert {fault: found for fault, found in (await chaos.audit()).items() if found} == {}
        assert {403, 422, 502} <= {call.status for call in world.github.calls}
        assert "Traceback" not in fleet.log.read_text()


async def test_twenty_runs_racing_for_one_budget_with_kills_between_do_not_pass_it(world):
    world.config = {"caps": {"day_usd": 9, "triage_share": 0}}  # no repository, so that no sandbox slows the race
    world.cast.agent = lambda request: bash(
        f"echo {request.step} > step", output_tokens=request.body["max_tokens"], delay=0.2
    )
    async with open_fleet(world) as fleet:
        await fleet.start_and_wait(0)
        for _ in range(20):
            await world.mention("count")
        for calls in (8, 30):
            await world.model.until(lambda calls=calls: len(world.model.requests) >= calls, 120)
            await fleet.signal(0, signal.SIGKILL)
            await fleet.start_and_wait(0)
        async with asyncio.timeout(120):
            while len(await fleet.rows(Run, Run.state.in_(("waiting", "ended")))) < 20:
                await asyncio.sleep(0.2)
    assert 0.8 * 9 <= billed_usd(world.model) <= 9
