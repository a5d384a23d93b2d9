"""Kills the bot at random moments while reports come in, then checks the books: python -m benchmarks.kills

The model is scripted. Exits with 1 if anything was lost, doubled, paid twice or left behind.
"""

import argparse
import asyncio
import contextlib
import sys
import time

from benchmarks.playing import open_playground
from tests.digest.scripts import digests
from tests.postgres import running_postgres
from tests.unattended import troubles
from tests.unattended.chaos import Chaos
from tests.unattended.fleet import open_fleet


async def main(arguments):
    began = time.monotonic()
    with running_postgres() if arguments.workers > 1 else contextlib.nullcontext() as server:
        async with open_playground() as world, open_fleet(world, server and server.new_database()) as fleet:
            chaos = Chaos(fleet, arguments.seed, faults=arguments.faults)
            sizes = {name: getattr(arguments, name) for name in ("reports", "bugs", "kills", "workers")}
            await chaos.play(**sizes, outages=troubles.OUTAGES if arguments.faults else ())
            seconds, statuses = await chaos.wind_down()
            faults = await chaos.audit()
    minutes = (time.monotonic() - began) / 60
    print(f"{chaos.kills} kills over {len(chaos.kinds)} reports in {minutes:.0f} min")
    print(f"{len(world.github.pulls)} pull requests, {len(digests(world))} digests")
    for fault, found in faults.items():
        print(f"{fault}: {len(found)}", *found[:5], sep="\n  ")
    print(f"SIGTERM: exit status {statuses} after {seconds:.1f} s")
    return any(faults.values()) or any(statuses) or seconds > 10


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=500)
    parser.add_argument("--bugs", type=int, default=200, help="how many of them go all the way to a pull request")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--workers", type=int, default=1, help="more than one runs on PostgreSQL")
    parser.add_argument("--faults", action="store_true", help="make Slack, GitHub, the model and the disk fail too")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.kills < (least := len(troubles.OUTAGES) if options.faults else 1) or options.bugs > options.reports:
        parser.error(f"give at least {least} kills, and no more bugs than reports")
    sys.exit(asyncio.run(main(options)))
