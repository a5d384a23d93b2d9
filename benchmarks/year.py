"""A simulated year of ticks, with restarts at random.

It drives the bot's own `fire_due` and database, from two connections at once, with the time passed in. What should
have fired is worked out apart from the product, by reading the wall clock of each zone minute by minute.

    python -m benchmarks.year [--days 365] [--seed 1]
"""

import argparse
import asyncio
import contextlib
import random
import sys
import tempfile
from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from sqlmodel import select, update

from bot.routines.due import fire_due
from bot.routines.lifecycle import start_loop
from bot.schedule import parse_when
from bot.store.database import Database
from bot.store.tables import Inbox, Loop, Tick

ZONES = ("America/New_York", "Europe/Berlin", "Australia/Sydney", "Asia/Kolkata")
FIXED = {
    "weekdays at 9": lambda wall: (wall.hour, wall.minute) == (9, 0) and wall.weekday() < 5,
    "daily at 2:30": lambda wall: (wall.hour, wall.minute) == (2, 30),
    "30 1 * * *": lambda wall: (wall.hour, wall.minute) == (1, 30),
    "0 18 13 * 7": lambda wall: (wall.hour, wall.minute) == (18, 0) and (wall.day == 13 or wall.weekday() == 6),
}
HOURLY, INTERVAL = "0 * * * *", "every 7 hours"
MINUTE, DAY = 60, 86_400


@dataclass
class Tally:
    times: int = 0
    on_time: int = 0
    catch_ups: int = 0
    covered: int = 0  # times that catch-ups stood in for
    restarts: int = 0
    missed: int = 0
    doubled: int = 0


def expected(zone, start, end):
    """A fixed time fires when the wall clock first reaches or passes it; a wildcard hour whenever it shows."""
    times = {text: [] for text in (*FIXED, HOURLY)}
    reached = datetime.fromtimestamp(start, ZoneInfo(zone)).replace(tzinfo=None)
    for moment in range(start + MINUTE, end + 1, MINUTE):
        wall = datetime.fromtimestamp(moment, ZoneInfo(zone)).replace(tzinfo=None)
        if wall.minute == 0:
            times[HOURLY].append(moment)
        while reached < wall:
            reached += timedelta(minutes=1)
            for text, matches in FIXED.items():
                if matches(reached):
                    times[text].append(moment)
    return times | {INTERVAL: list(range(start + 7 * 3600, end + 1, 7 * 3600))}


def create(session, text, zone, start):
    schedule = parse_when(text, zone, start).model_dump()
    loop = Loop(kind="schedule", owner="U1", channel="C1", spec={}, schedule=schedule, created=start)
    return start_loop(session, loop).id


def carry_out(session):
    """Stands in for the inbox worker: every tick is done at once."""
    ticks = update(Inbox).where(Inbox.state == "new").values(state="done").returning(Inbox.payload)
    return [(payload["loop"], payload["due"]) for payload in session.exec(ticks).scalars()]


async def look(workers, now, fired):
    """As the running bot does: look until nothing more is due."""
    while min(await asyncio.gather(*(db.transact(partial(fire_due, now=now)) for db in workers))) <= now:
        for loop_id, due in await workers[0].transact(carry_out):
            fired.append((loop_id, due, now))


async def simulate(folder, start, days, seed, hours_up=72):
    dice, end, tally = random.Random(seed), start + days * DAY, Tally()
    url, wanted, fired, outages = f"sqlite:///{folder}/year.db", {}, [], []
    async with Database(url) as db:
        for zone in ZONES:
            for text, times in expected(zone, start, end).items():
                wanted[await db.transact(partial(create, text=text, zone=zone, start=start))] = times
    now = start
    while now <= end:
        crash = min(now + dice.expovariate(1 / (hours_up * 3600)), end)
        async with contextlib.AsyncExitStack() as stack:
            workers = [await stack.enter_async_context(Database(url)) for _ in range(2)]
            while now <= crash:
                await look(workers, now, fired)
                now = min(await workers[0].transact(lambda session: session.exec(select(Loop.next_tick)).all()))
        if crash == end:
            break
        now = min(crash + dice.choice([5, 600, 3 * 3600, 30 * 3600]) * dice.random(), end)
        outages.append((crash, now))
    async with Database(url) as db:
        recorded = await db.transact(lambda session: session.exec(select(Tick)).all())
    tally.restarts = len(outages)
    for loop_id, times in wanted.items():
        stood_for = {tick.due: tick.missed for tick in recorded if tick.loop_id == loop_id}
        score(tally, times, [(due, at, stood_for[due]) for loop, due, at in fired if loop == loop_id], outages)
    return tally


def score(tally, times, fired, outages):
    """Each time must fire on the dot, but for those of one outage, which share one tick at its end."""
    crashes, owed = [crash for crash, _ in outages], {}
    for moment in times:
        last = bisect_right(crashes, moment) - 1
        owed.setdefault(max(moment, outages[last][1]) if last >= 0 else moment, []).append(moment)
    ticks = {(group[-1], at, len(group) - 1) for at, group in owed.items()}
    tally.times += len(times)
    tally.missed += len(ticks - set(fired))
    tally.doubled += len(fired) - len(ticks & set(fired))
    for due, at, missed in fired:
        late = at != due or missed > 0
        tally.on_time += not late
        tally.catch_ups += late
        tally.covered += late * (missed + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=1)
    options, start = parser.parse_args(), int(datetime(2027, 1, 1, tzinfo=UTC).timestamp())
    with tempfile.TemporaryDirectory() as folder:
        tally = asyncio.run(simulate(Path(folder), start, options.days, options.seed))
    for name, count in vars(tally).items():
        print(f"{name:10} {count:7,}")
    return bool(tally.missed or tally.doubled)


if __name__ == "__main__":
    sys.exit(main())
