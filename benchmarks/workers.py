"""Throughput with one worker and with three, and how soon a killed one's runs end: python -m benchmarks.workers

The model is scripted and slow, as a real one is.
"""

import asyncio
import signal
import time

from benchmarks.playing import open_playground
from bot.playground.model import answer_json, bash, by_step, in_order, say
from bot.store.tables import Run
from tests.postgres import running_postgres
from tests.unattended.fleet import open_fleet

SLOTS, CALL_SECONDS = 4, 3


async def play(server, workers, runs, kill=False):
    async with open_playground() as world, open_fleet(world, server.new_database()) as fleet:
        world.config["caps"] = {"runs_at_once": SLOTS}
        world.cast.agent = by_step(bash("ls", delay=CALL_SECONDS), say("Two files.", delay=CALL_SECONDS))
        await fleet.start_and_wait(*range(workers))
        began = time.monotonic()
        for _ in range(runs):
            await world.mention("what is in the repository?")
        if kill:
            await world.model.until(lambda: len(world.model.requests) >= runs, 120)
            await fleet.signal(0, signal.SIGKILL)
            began = time.monotonic()
        while len(await fleet.rows(Run, Run.ending == "answered")) < runs:
            await asyncio.sleep(0.2)
        return time.monotonic() - began, len(await fleet.rows(Run, Run.lease > 1))


async def triage_taken_over(server):
    """Seconds from the kill of a worker in mid-triage to another's reaction to the report."""
    async with open_playground() as world, open_fleet(world, server.new_database()) as fleet:
        world.cast.triage = in_order(answer_json({"kind": "bug"}, delay=600), answer_json({"kind": "bug"}))
        await fleet.start_and_wait(0)
        await world.slack.command(world.channel, world.member, "/loopbot", "watch --fix off")
        await world.posted(world.channel, "Watching")
        report = await world.say("The export is short.")
        await world.model.until(lambda: world.model.requests)
        await fleet.start_and_wait(1)
        await fleet.signal(0, signal.SIGKILL)
        began = time.monotonic()
        await world.slack.until(lambda: world.slack.reactions(world.channel, report), 600)
        return time.monotonic() - began


async def main():
    with running_postgres() as server:
        (one, _), (three, _) = await play(server, 1, 48), await play(server, 3, 48)
        print(
            f"48 runs, {SLOTS} slots each: {one:.1f} s on one worker, {three:.1f} s on three: {one / three:.2f} times"
        )
        seconds, taken = await play(server, 3, 3 * SLOTS, kill=True)
        print(f"one of three killed: its {taken} runs had ended {seconds:.1f} s later")
        print(f"one of two killed: the report that it was triaging waited {await triage_taken_over(server):.1f} s")


if __name__ == "__main__":
    asyncio.run(main())
