"""Disk and memory over 90 simulated days: python -m benchmarks.months

The real bot answers mentions with a scripted model, and after each day's worth all that it stored is made a day older.
"""

import asyncio
import time

from benchmarks.playing import open_playground
from benchmarks.usage import pss_mib
from bot.playground.model import bash, by_step, say
from handlers.housekeeping import tidy
from tests.feedback.reporting import age_by

DAYS, RUNS_A_DAY = 90, 4


async def main():
    async with open_playground() as world:
        world.cast.agent = by_step(*(bash(f"seq {n}0000 {n}2000") for n in (1, 2, 3)), say("Counted."))
        await world.start(caps={"person_usd": 1000, "day_usd": 1000})  # budgets know only the real day
        home = world.folder / "home"
        for day in range(DAYS):
            for _ in range(RUNS_A_DAY):
                await world.mention("count")
            for run_id in range(day * RUNS_A_DAY + 1, (day + 1) * RUNS_A_DAY + 1):
                await world.ended(run_id)
            await world.parts.db.transact(age_by(1))
            await tidy(world.bot.worker, world.bot.engine, home, time.time())
            await world.bot.engine.forget(time.time())  # the engine's own times cannot be made older
            world.model.forget()  # the stand-ins' records are in this process too
            world.slack.calls.clear()
            if day % 15 == 14:
                size = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
                print(f"day {day + 1}: {size / 2**20:.1f} MiB on disk, {pss_mib('self'):.0f} MiB of memory", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
