"""What 1,000 idle loops cost a `loopbot serve` process, and how long it takes to list them. Linux only.

python -m benchmarks.idle_loops [--loops 1000] [--seconds 60]
"""

import argparse
import asyncio
import time

from benchmarks.playing import open_playground, serving
from benchmarks.usage import cpu_seconds
from bot.routines.lifecycle import start_loop
from bot.schedule import parse_when
from bot.settings import Settings
from bot.store.database import Database
from bot.store.tables import Loop
from bot.timed.spec import TimedSpec

SCHEDULES = ("every 6 hours", "every 2 days", "@yearly", "in 3 days")


async def measure(count, seconds):
    async with open_playground() as world:
        await add_loops(world, count)
        async with serving(world) as fleet:
            await asyncio.sleep(5)
            before = cpu_seconds(pid := fleet.workers[0].pid)
            await asyncio.sleep(seconds)
            share, began = (cpu_seconds(pid) - before) / seconds, time.perf_counter()
            await world.slack.command(world.channel, world.member, "/loopbot", "list")
            await world.slack.until(lambda: world.slack.ephemerals)
            print(f"{count:5,} loops: {share:.2%} of a core; list answers in {time.perf_counter() - began:.2f} s")


async def add_loops(world, count):
    def add(session):
        for number in range(count):
            schedule = parse_when(SCHEDULES[number % len(SCHEDULES)], "Europe/Berlin", time.time()).model_dump()
            spec = TimedSpec(text=f"look at thing {number}").model_dump()
            start_loop(
                session, Loop(kind="schedule", owner=world.member, channel=world.channel, spec=spec, schedule=schedule)
            )

    settings = Settings.model_validate(world.variables)
    settings.home.mkdir(parents=True, exist_ok=True)
    async with Database(settings.database_url) as db:
        await db.transact(add)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    for loops in (0, options.loops):
        asyncio.run(measure(loops, options.seconds))
