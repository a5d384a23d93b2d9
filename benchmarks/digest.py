"""Times the digest of a busy day: `python -m benchmarks.digest [MESSAGES ...]`.

The bot is a process of its own. Slack and the model are local stand-ins that answer at once, so this measures the
harness and says nothing of a summary's quality. Linux only.
"""

import argparse
import asyncio
import random
import re
import time

from benchmarks.playing import open_playground, serving
from benchmarks.usage import cpu_seconds, peak_mib
from bot.digests.page import words_in
from bot.playground.model import Reply, Request, answer_json
from bot.playground.slack import visible_text
from tests.digest.scripts import DAY, NUMBERED, digests, is_part, said, take_notes
from tests.world import World

SENTENCE = "the export checkout is slow again today customer invoice we should deploy after lunch and look at logs"
WORDS = SENTENCE.split()
SHARE_OF_REPLIES = 0.4
SHARE_WITH_THREADS = 0.2
OLD_MESSAGES = 10_000  # as many as are looked through for new replies


def fill(world: World, count: int) -> None:
    dice, people = random.Random(1), [world.slack.add_user(f"person-{number}") for number in range(200)]
    old = [said(world, "Long ago", ago=30 * DAY - number * 60) for number in range(OLD_MESSAGES - 200)]
    threads = dice.sample(old, 20)
    for number in range(count):
        text = f"m{number} {' '.join(dice.choices(WORDS, k=dice.randint(3, 50)))}{dice.choice('....?')}"
        parent = dice.choice(threads[-30:]) if dice.random() < SHARE_OF_REPLIES else None
        ts = said(world, text, ago=80_000 * (1 - number / count), user=dice.choice(people), thread_ts=parent)
        if not parent and dice.random() < SHARE_WITH_THREADS:
            threads.append(ts)


def notes(request: Request) -> Reply:
    points = [{"text": " ".join(WORDS[number : number + 12]), "sources": [number + 1]} for number in range(5)]
    return answer_json({"themes": points, "decisions": points, "questions": points})


async def measure(count: int) -> str:
    async with open_playground() as world:
        fill(world, count)
        asked, slack = take_notes(world, notes), world.slack
        world.config = {}
        async with serving(world) as fleet:
            pid = fleet.workers[0].pid
            await slack.command(world.channel, world.member, "/loopbot", "digest")
            await world.posted(world.channel, "Digest of")
            cpu_before, peak_before, began = cpu_seconds(pid), peak_mib(pid), time.perf_counter()
            await slack.command(world.channel, world.member, "/loopbot", "run L1")
            [post] = await slack.until(lambda: slack.calls_to("chat.postMessage")[1:] and digests(world), 600)
            seconds, cpu, peak = time.perf_counter() - began, cpu_seconds(pid), peak_mib(pid)
    lines = (line for part in filter(is_part, asked) for _, line in NUMBERED.findall(part.first_text))
    read = {found[1] for line in lines if "(earlier)" not in line and (found := re.search(r": (m\d+) ", line))}
    reads = sum(len(slack.calls_to(f"conversations.{method}")) for method in ("history", "replies"))
    largest = max(len(request.first_text.encode()) for request in asked)
    return (
        f"| {count:,} | {len(read):,} | {seconds:.1f} s | {cpu - cpu_before:.1f} s | +{peak - peak_before:.0f} MB "
        f"| {reads:,} | {len(asked)} | {largest / 1000:.0f} kB | {words_in(visible_text(post))} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=int, nargs="*", default=[10_000, 40_000])
    counts = parser.parse_args().messages
    print("| Messages | Reached the model | Time | Bot's CPU | Peak memory | Slack reads | Calls | Largest | Words |")
    print("|---" * 9 + "|")
    for count in counts:
        print(asyncio.run(measure(count)), flush=True)


if __name__ == "__main__":
    main()
