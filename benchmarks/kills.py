"""Kills the bot at random moments while reports come in, then checks the books: python -m benchmarks.kills

The model is scripted. Exits with 1 if anything was lost, doubled, paid twice or left behind.
"""

import argparse
import asyncio
import contextlib
import sys
import tempfile
import time
from pathlib import Path

from tests.postgres import running_postgres
from tests.unattended.chaos import Chaos
from tests.unattended.fleet import open_fleet
from tests.world import open_world


async def main(arguments):
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_postgres() if arguments.workers > 1 else contextlib.nullcontext() as server,
    ):
        async with open_world(Path(folder)) as world, open_fleet(world, server and server.new_database()) as fleet:
            chaos = Chaos(fleet, arguments.seed, faults=arguments.faults)
            await chaos.play(
                reports=arguments.reports, bugs=arguments.bugs, kills=arguments.kills, workers=arguments.workers
            )
            seconds, statuses = await chaos.wind_down()
            faults = await chaos.audit()
    minutes = (time.monotonic() - began) / 60
    print(f"{chaos.kills} kills over {arguments.reports} reports, {arguments.bugs} of them bugs, in {minutes:.0f} min")
    for fault, found in faults.items():
        print(f"{fault}: {len(found)}", *found[:5], sep="\n  ")
    print(f"SIGTERM: exit status {statuses} after {seconds:.1f} s")
    return any(faults.values()) or any(statuses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=500)
    parser.add_argument("--bugs", type=int, default=200, help="how many of them go all the way to a pull request")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--workers", type=int, default=1, help="more than one runs on PostgreSQL")
    parser.add_argument("--faults", action="store_true", help="make Slack, GitHub and the model fail too")
    parser.add_argument("--seed", type=int, default=1)
    sys.exit(asyncio.run(main(parser.parse_args())))
