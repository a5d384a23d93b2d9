"""Times each way in on a usual input and on a large one: python -m benchmarks.wide [NAME ...]

The bot is a process of its own, and the model is scripted and instant. "Loop" is the slowest answer of the bot's HTTP
server meanwhile, asked every 10 ms: an upper bound on how long anything held up its event loop.
"""

import argparse
import asyncio
import contextlib
import itertools
import statistics
import subprocess
import sys
import time

from sqlmodel import update

from benchmarks.idle_loops import add_loops
from benchmarks.playing import open_playground, serving
from benchmarks.usage import pss_mib
from bot.playground import story
from bot.playground.model import bash, by_step, say
from bot.store.tables import Loop, Run
from tests.pilot.exports import said, write
from tests.postgres import free_port

PATIENCE = 900
PLENTY = dict.fromkeys(("run_usd", "loop_usd", "person_usd", "day_usd"), 10_000) | {"model_calls": 10_000}
PROBE = """
import http.client, select, sys, time
link, worst = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1])), 0
while not select.select([sys.stdin], [], [], 0.01)[0]:
    began = time.monotonic()
    link.request("GET", "/")
    link.getresponse().read()
    worst = max(worst, time.monotonic() - began)
print(round(worst * 1000))
"""


@contextlib.asynccontextmanager
async def probed(world, found):
    port = world.variables["LOOPBOT_PORT"] = str(free_port())
    world.config["caps"] = PLENTY
    async with serving(world) as fleet:
        await asyncio.sleep(1)  # on a new database, the engine takes that long to notice its queue
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        probe = await asyncio.create_subprocess_exec(sys.executable, "-c", PROBE, port, **pipes)
        try:
            yield fleet
            found.append(f"{pss_mib(fleet.workers[0].pid):.0f} MiB")
        finally:
            found.append(f"loop {int((await probe.communicate(b'stop'))[0])} ms")


@contextlib.contextmanager
def timed(found, what):
    began = time.monotonic()
    yield
    found.append(f"{what} {time.monotonic() - began:.2f} s")


async def shown(world, words):
    await world.slack.until(lambda: any(words in text for text in world.texts()), PATIENCE)


def add_files(repo, count):
    head = "commit refs/heads/main\ncommitter developer <developer@example.com> 0 +0000\ndata 0\nfrom main^0\n"
    files = (f"M 644 inline data/{n % 500}/{n}.txt\ndata <<END\nrow {n}\nEND\n" for n in range(count))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input=head + "".join(files), text=True, check=True)


async def repository(world, files, found):
    """A report, to its pull request; then a question about the same repository."""
    add_files(world.sample, files)
    world.config["repos"] = {"shop": story.sample_settings(world.github.add_repo("example/large", world.sample))}
    async with probed(world, found):
        await world.slack.command(world.channel, world.member, "/loopbot", "watch")
        await shown(world, "Watching")
        with timed(found, "first report to pull request, with clone and baseline"):
            await world.say(story.FIXABLE)
            await shown(world, "Fixed, with proof")
        world.cast.agent = by_step(bash("cat shop/export.py"), say("It loops over the orders."))
        with timed(found, "mention to answer"):
            await world.mention("how does the export work?")
            await shown(world, "It loops over")


async def run(world, steps, found):
    world.cast.agent = by_step(*(bash(f"seq {n}000 {n}050") for n in range(1, steps + 1)), say("Counted."))
    async with probed(world, found):
        await world.mention("count")
        await shown(world, "Counted.")
        gaps = [later.arrived - call.answered for call, later in itertools.pairwise(world.asked("agent"))]
        first, last = (statistics.median(part) * 1000 for part in (gaps[:10], gaps[-10:]))
        found.append(f"own time a step {first:.1f} ms at first, {last:.1f} ms at last")


async def thread(world, messages, found):
    top = await world.say("Release planning")
    for number in range(messages):
        await world.say(f"Point {number}: the export and the invoices need another look.", thread_ts=top)
    world.cast.agent = by_step(say("They plan a release."))
    async with probed(world, found):
        with timed(found, "mention to answer"):
            await world.mention("sum this up", thread_ts=top)
            await shown(world, "They plan")
        found.append(f"request {world.asked('agent')[0].size // 1000} KB")


async def loops(world, count, found):
    """Every loop is due at the same moment, and each wakes the model."""
    await add_loops(world, count)
    world.config["repos"] = {}
    async with probed(world, found) as fleet:
        with timed(found, "list"):
            await world.slack.command(world.channel, world.member, "/loopbot", "list")
            await world.slack.until(lambda: world.slack.ephemerals, PATIENCE)
        with timed(found, "all ticks, each a run"):
            await fleet.db.transact(lambda session: session.exec(update(Loop).values(next_tick=time.time())))
            await world.slack.command(world.channel, world.member, "/loopbot", "run L1")
            await world.model.until(lambda: len(world.asked("agent")) >= count, PATIENCE)
            while await fleet.rows(Run, Run.state != "ended"):
                await asyncio.sleep(0.1)


async def buttons(world, count, found):
    """Among that many loops: a card's buttons, and a click on Home."""
    await add_loops(world, count)
    slack, channel, member = world.slack, world.channel, world.member
    world.config["repos"], world.cast.agent = {}, by_step(say("There are three TODOs."))
    async with probed(world, found):
        with timed(found, "/schedule to its card"):
            await slack.command(channel, member, "/schedule", "weekdays at 9 count the TODOs")
            card = await world.posted(channel, "count the TODOs")
        with timed(found, "Try once now to the tick's post"):
            await slack.click(channel, card["ts"], member, "run")
            await shown(world, "three TODOs")
        with timed(found, "Stop to its answer"):
            await slack.click(channel, card["ts"], member, "stop")
            await slack.until(lambda: "Stopped" in str(slack.ephemerals[-1:]), PATIENCE)
        with timed(found, "opening Home"):
            await slack.open_home(member)
            await slack.until(lambda: slack.homes, PATIENCE)
        with timed(found, "Pause to the new Home"):
            await slack.click_home(member, "pause", f"pause L{count}")
            await slack.until(lambda: f"resume L{count}" in str(slack.homes), PATIENCE)


async def export(world, messages, found):
    days = {
        f"feedback/{time.strftime('%Y-%m-%d', time.gmtime(float(said('', day * 86_400)['ts'])))}.json": [
            said(f"Page {day}-{n} is slow to load", day * 86_400 + n) for n in range(messages // 100)
        ]
        for day in range(100)
    }
    path = write(world.folder / "export.zip", {"channels.json": [{"id": "C1", "name": "feedback"}], **days})
    with timed(found, "`loopbot backtest`"):
        assert (await world.cli("backtest", path, "--channel", "feedback", "--json")).json["messages"] == messages


async def terminal(world, _, found):
    commands = {"--help": [], "when": ["weekdays at 9"], "runs": [], "fix": [story.FIXABLE, "--repo", "shop"]}
    for name, arguments in commands.items():
        with timed(found, f"`{name}`"):
            assert (await world.cli(name, *arguments)).status == 0


SIZES = {
    repository: ("files", 500, 5_000, 50_000),
    run: ("steps", 30, 300),
    thread: ("messages", 100, 1_000),
    loops: ("loops", 100, 1_000),
    buttons: ("loops", 100, 1_000),
    export: ("messages", 10_000, 100_000),
    terminal: ("", 0),
}


async def main(names):
    for measure, (unit, *sizes) in SIZES.items():
        for size in sizes if not names or measure.__name__ in names else ():
            found = []
            async with open_playground() as world:
                await measure(world, size, found)
            print(f"| {measure.__name__}{f', {size:,} {unit}' * bool(unit)} | {'; '.join(found)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(measure.__name__ for measure in SIZES))
    asyncio.run(main(parser.parse_args().names))
