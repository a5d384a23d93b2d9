"""How soon a report gets its reaction, with instant stand-ins: python -m benchmarks.reaction"""

import asyncio
import statistics
import time

from benchmarks.playing import open_playground, serving

REPORTS = 200


async def main():
    async with open_playground() as world, serving(world):
        world.cast.label = lambda text: {"kind": "bug", "title": text}
        await world.slack.command(world.channel, world.member, "/loopbot", "watch")
        await world.posted(world.channel, "Watching")
        waits = []
        # The first reports start real fixes, which run beside the rest.
        for number in range(REPORTS):
            reporter, began = world.slack.add_user(f"reporter{number}"), time.monotonic()
            ts = await world.say(f"Page {number} shows an error", reporter)
            await world.slack.until(lambda ts=ts: world.slack.reactions(world.channel, ts))
            waits.append((time.monotonic() - began) * 1000)
    p95 = statistics.quantiles(waits, n=20)[-1]
    print(f"{REPORTS} reports: median {statistics.median(waits):.0f} ms, p95 {p95:.0f} ms, worst {max(waits):.0f} ms")


if __name__ == "__main__":
    asyncio.run(main())
