"""Plays one report through the real bot on the playground, and times its stages."""

import asyncio
import contextlib
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bot.playground.model import by_step
from bot.playground.slack import visible_text
from bot.runs.spec import Outcome
from bot.store.tables import Entry, Report, Run
from tests.repos import git
from tests.unattended.fleet import open_fleet
from tests.world import World, open_world

SCRIPTED = "The model is scripted: this shows the pipeline, not a model's skill."
STAGES = ("triage", "prepare", "agent", "proof", "review", "publish")
STAGE_ENDED_BY = {"began": "prepare", "examined": "proof", "reviewed": "review"}
LONGEST_SECONDS = 1800
PUBLISH_SECONDS = 120


@dataclass(frozen=True)
class Played:
    run: Run
    pushed: str | None  # the commit of its pull request
    called_fixed: bool
    seconds: dict[str, float]

    @property
    def proof(self):
        finding = Outcome.model_validate(self.run.outcome).finding
        return finding and finding.proof

    @property
    def proven(self) -> bool:
        return bool(self.called_fixed and self.proof.status == "proven" and self.pushed == self.proof.head)

    @property
    def times(self) -> list[str]:
        return [f"{seconds:.1f}" for seconds in (*self.seconds.values(), sum(self.seconds.values()))]


@contextlib.asynccontextmanager
async def open_playground():
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "SLACK_", "GITHUB_", "LOOPBOT_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="loopbot-benchmark-") as folder:
        async with open_world(Path(folder)) as world:
            world.variables["VARIABLES"] = dict(os.environ)  # setup needs this machine's package index settings
            yield world


@contextlib.asynccontextmanager
async def serving(world: World):
    """The bot as a process of its own, `fleet.workers[0]`."""
    async with open_fleet(world) as fleet:
        await fleet.start_and_wait(0)
        yield fleet


def host(world: World, name: str, folder: Path) -> str:
    """Put the folder on the local GitHub, and return its address."""
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--force", ".")
    git(folder, "commit", "--message=Import")
    return world.github.add_repo(f"example/{name}", folder)


async def play(world: World, title: str, report: str, *agent) -> Played:
    """The scripted evaluator always answers `met`, so only the harness can turn a change down."""
    world.cast.label = lambda _: {"kind": "bug", "title": title}
    world.cast.agent = by_step(*agent)
    earlier_pulls, posted = len(world.github.pulls), time.time()
    ts = await world.say(report)

    def receipt():
        texts = map(visible_text, world.slack.bot_replies(world.channel, ts))
        return next((text for text in texts if "Cost" in text), None)

    run = await _finished(world, ts)
    reply, answered = await world.slack.until(receipt, PUBLISH_SECONDS), time.time()
    pull = next(iter(world.github.pulls[earlier_pulls:]), None)
    seconds = _stages(posted, run, await world.rows(Entry, Entry.run_id == run.id), answered)
    return Played(run, pull and world.github.branches(pull.repo)[pull.head], "Fixed, with proof" in reply, seconds)


async def _finished(world: World, ts: str) -> Run:
    async with asyncio.timeout(LONGEST_SECONDS):
        while True:
            for run in await world.rows(Run, Run.report_id == Report.id, Report.ts == ts):
                if run.state == "waiting":
                    raise SystemExit(f"The run cannot go on: {run.activity}")
                if run.state == "ended":
                    return run
            await asyncio.sleep(0.1)


def _stages(posted: float, run: Run, journal: list[Entry], answered: float) -> dict[str, float]:
    entries = sorted(journal, key=lambda entry: entry.number)
    ends = [("triage", run.created), *((STAGE_ENDED_BY.get(entry.kind, "agent"), entry.created) for entry in entries)]
    seconds, before = dict.fromkeys(STAGES, 0.0), posted
    for stage, moment in [*ends, ("publish", answered)]:
        seconds[stage] += moment - before
        before = moment
    return seconds


def print_row(name: str, result: str, times=(*STAGES, "total s")) -> None:
    print(f"{name:<30}{result:<22}" + "".join(f"{cell:>9}" for cell in times), flush=True)
