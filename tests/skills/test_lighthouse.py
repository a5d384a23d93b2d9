"""The Lighthouse goal of examples/lighthouse, for real. Only the model is scripted."""

import json
import shutil

import pytest

from bot.playground.cast import verdict
from bot.playground.model import bash, by_step, say
from bot.playground.slack import visible_text
from tests.repos import ROOT, git, make_repo

EXAMPLE = ROOT / "examples/lighthouse"
LOOK = "python3 /tmp/skills/browser/scripts/shot.py --serve 'npm start' --url http://localhost:8080/"


@pytest.mark.opt_in
async def test_the_lighthouse_score_reaches_90(world, monkeypatch):
    monkeypatch.setattr("tests.world.PATIENCE", 900)
    site = shutil.copytree(EXAMPLE / "site", world.folder / "site", ignore=shutil.ignore_patterns("node_modules"))
    make_repo(site, {})
    git(site, "add", "--all")
    git(site, "commit", "--message=Open the tea shop")
    rounds = json.loads((EXAMPLE / "rounds.json").read_text())
    world.cast.agent = by_step(bash(LOOK), *(r for step in rounds for r in (bash(step["command"]), say(step["says"]))))
    world.cast.evaluator = lambda _: verdict("met")
    await world.start(repos={"site": {"url": world.github.add_repo("example/site", site)}})

    goal = "speed up the home page --check `npm run --silent lighthouse` --at-least 90 --rounds 5"
    await world.command(goal, name="/goal")
    run = await world.ended(1)
    [card] = world.slack.messages(world.channel)
    print(*map(visible_text, world.slack.thread(world.channel, card["ts"])), sep="\n\n")

    assert run.ending == "done"
    assert run.rounds > 1
    assert run.outcome["before"]["score"] < 90 <= run.outcome["finding"]["score"]
    assert world.github.pulls[0].draft
    assert [file.name for file in world.slack.uploads] == ["R1-before.jpg", "R1-after.jpg"]
