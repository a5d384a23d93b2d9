"""How fast the bot acknowledges a command while runs are busy, and how fast "stop" ends a run's processes.

    python -m benchmarks.responsiveness

The bot is a process of its own. Slack and the model are the playground's, on the same machine.
"""

import argparse
import asyncio
import json
import os
import statistics
import time

from benchmarks.playing import open_playground, serving
from bot.playground.model import Reply, Request, bash
from tests.world import World, processes_with

COMMANDS = (("/loopbot", "list"), ("/loopbot", "status R1"), ("/goal", ""), ("/loopbot", "spend"), ("/loopbot", "help"))
SLEEP = "86400.25"  # marks the processes that a stop must end
PATIENCE = 300


def agent(model_seconds: float, request: Request) -> Reply:
    if "hang" in request.first_text:
        return bash(f"trap '' TERM; setsid sleep {SLEEP} & sleep {SLEEP}")
    return bash(f"echo {request.step} | tee step{request.step}.txt; cat shop/bills.py", delay=model_seconds)


async def acknowledgements(world: World, count: int) -> list[float]:
    for number in range(count):
        await world.slack.command(world.channel, world.colleague, *COMMANDS[number % len(COMMANDS)])
        await asyncio.sleep(0.1)
    return [ack.latency for ack in world.slack.acks if ack.envelope["type"] == "slash_commands"]


async def stop_once(world: World) -> float:
    thread = await world.mention("hang")
    await processes(2)
    started = time.monotonic()
    await world.say("stop", thread_ts=thread)
    await processes(0)
    return time.monotonic() - started


async def processes(count: int) -> None:
    async with asyncio.timeout(PATIENCE):
        while len(await asyncio.to_thread(processes_with, SLEEP)) != count:
            await asyncio.sleep(0.02)


def working(world: World, since: float) -> int:
    return len(
        {r.first_text for r in world.model.requests if r.arrived > since and r.step and "hang" not in r.first_text}
    )


async def measure(world: World, options: argparse.Namespace) -> dict[str, float]:
    await world.slack.connected(PATIENCE)
    for number in range(options.runs):
        await world.mention(f"task {number}")
    await world.model.until(lambda: working(world, 0) == options.runs, PATIENCE)
    started, calls = time.monotonic(), len(world.model.requests)
    acks = await acknowledgements(world, options.commands)
    steps = (len(world.model.requests) - calls) / (time.monotonic() - started)
    stops = [await stop_once(world) for _ in range(options.stops)]
    finished = time.monotonic()
    await world.model.until(lambda: working(world, finished) == options.runs, PATIENCE)  # or the load did not last
    return {
        "load_average": round(os.getloadavg()[0], 1),
        "busy_runs": options.runs,
        "steps_per_second": round(steps, 1),
        "unacknowledged": options.commands - len(acks),
        "ack_p50_ms": round(statistics.median(acks) * 1000, 1),
        "ack_p95_ms": round(statistics.quantiles(acks, n=20)[-1] * 1000, 1),
        "ack_max_ms": round(max(acks) * 1000, 1),
        "stop_median_s": round(statistics.median(stops), 2),
        "stop_max_s": round(max(stops), 2),
    }


async def main(options: argparse.Namespace) -> None:
    async with open_playground() as world:
        world.cast.agent = lambda request: agent(options.model_seconds, request)
        budgets = dict.fromkeys(("run_usd", "person_usd", "day_usd"), 10_000)
        world.config["caps"] = budgets | {"model_calls": 100_000, "runs_at_once": options.runs + 1}
        async with serving(world):
            print(json.dumps(await measure(world, options), indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--commands", type=int, default=200)
    parser.add_argument("--stops", type=int, default=10)
    parser.add_argument("--model-seconds", type=float, default=0.5, help="how long the scripted model takes to answer")
    asyncio.run(main(parser.parse_args()))
