"""Times a backlog through the real bot: `python -m benchmarks.backlog`."""

import argparse
import asyncio
import random
import time
import zlib
from collections import Counter

from sqlmodel import func, select

from benchmarks.playing import SCRIPTED, open_playground
from benchmarks.usage import pss_mib
from bot.playground.cast import role_of
from bot.store.inbox_worker import UNFINISHED
from bot.store.tables import Inbox, Report, Spend
from tests.world import World

WORDS = [f"{zlib.crc32(str(number).encode()):x}"[:6] for number in range(5000)]
ZIPF = [1 / rank for rank in range(1, len(WORDS) + 1)]
MIXED = {"bug": 3, "feature": 2, "question": 2, "other": 3}
SENDERS = 200


def invent(chance: random.Random, kinds: dict[str, int]) -> str:
    [kind] = chance.choices(list(kinds), list(kinds.values()))
    return " ".join([kind, *chance.choices(WORDS, ZIPF, k=25)])


def label(text: str) -> dict[str, str]:
    kind, *words = text.split()
    return {"kind": kind, "title": " ".join(words[:6])}


async def backlog(world: World, size: int, kinds: dict[str, int], fix: str) -> None:
    chance, start = random.Random(0), time.time() - 80_000
    senders = [world.slack.add_user(f"sender{number}") for number in range(SENDERS)]
    for number in range(size):
        ts = f"{start + number * 79_000 / size:.6f}"
        await world.say(invent(chance, kinds), chance.choice(senders), live=False, ts=ts)
    calls: Counter[str] = Counter()

    def script(request):
        calls[role_of(request)] += 1
        world.model.requests.clear()  # the stand-in's own record is not the bot's memory
        return world.cast(request)

    def finished(session) -> bool:
        return not session.exec(select(Report.id).where(Report.state.in_(("new", "triaged"))).limit(1)).first() and (
            session.exec(select(func.count()).select_from(Report)).one() == size
            and not session.exec(select(Inbox.id).where(UNFINISHED).limit(1)).first()
        )

    world.model.script = script
    await world.start(caps={"loop_usd": 1000, "day_usd": 1000})
    began, cpu, memory = time.monotonic(), time.process_time(), [pss_mib("self")]
    await world.slack.command(world.channel, world.member, "/loopbot", f"watch --fix {fix}")
    while not await world.parts.db.transact(finished):
        await asyncio.sleep(0.5)
        memory.append(pss_mib("self"))
    seconds, cpu = time.monotonic() - began, time.process_time() - cpu
    spent = await world.parts.db.transact(lambda session: session.exec(select(func.sum(Spend.amount))).one())
    print(f"{size:,} messages in {seconds:.1f} s ({cpu:.1f} s of CPU, the stand-ins included)")
    print(
        f"{calls.total() / size * 10:.2f} model calls per 10 messages: {dict(calls)}; ${spent / 1e6:.2f} at list prices"
    )
    print(f"MiB at start, halfway, end: {memory[0]:.0f}, {memory[len(memory) // 2]:.0f}, {memory[-1]:.0f}")
    print(f"{len(world.slack.calls_to('reactions.add')):,} reactions sent by then")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--only", choices=MIXED, help="make every message of this kind")
    parser.add_argument("--fix", choices=("off", "ask"), default="off")
    options = parser.parse_args()
    print(SCRIPTED)
    async with open_playground() as world:
        world.cast.label = label
        await backlog(world, options.messages, {options.only: 1} if options.only else MIXED, options.fix)


if __name__ == "__main__":
    asyncio.run(main())
