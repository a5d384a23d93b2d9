"""The `loopbot` command, as a real process."""

import asyncio
import signal
import sys
from pathlib import Path

from bot.playground import story
from bot.playground.model import bash, by_step, create_file
from tests.repos import commit, git
from tests.world import finished, processes_with

OFFLINE = ("--setup", "true", "--mount", sys.prefix)


async def test_fix_gives_a_patch_and_leaves_the_working_tree_alone(world):
    (world.sample / "notes.txt").write_text("uncommitted")
    done = await world.cli("fix", story.FIXABLE, "--repo", "shop", *OFFLINE, "--json")
    result = done.json
    assert (done.status, result["ending"], result["rounds"], result["model_calls"]) == (0, "done", 1, 6)
    assert 0 < result["cost_usd"] < 0.1
    assert git(world.sample, "status", "--short") == "?? notes.txt"
    git(world.sample, "apply", result["patch"])
    assert "for item, cents in orders" in (world.sample / "shop/export.py").read_text()

    assert (await world.cli("runs", result["run"], "--json")).json == result
    assert "test_every_order_is_exported" in (await world.cli("runs", "r1")).out
    assert "done" in (await world.cli("runs")).out


async def test_verify_needs_no_model_and_tells_a_fix_from_a_claim(world):
    test = {"tests/test_rows.py": story.EXPORT_TEST}
    fixed = (world.sample / "shop/export.py").read_text().replace(" - 1", "")
    commit(world.sample, test | {"shop/export.py": fixed}, "fix")
    commit(world.sample, test | {"README": "Fixed."}, "claim")

    async def verify(head):
        arguments = ("--repo", "shop", "--base", "main", "--head", head, *OFFLINE, "--json")
        return await world.cli("verify", *arguments, ANTHROPIC_API_KEY=None)

    fix, claim, unknown = await verify("fix"), await verify("claim"), await verify("nowhere")
    assert (fix.status, fix.json["proven"], fix.json["regressed"]) == (0, True, [])
    assert fix.json["red"] == fix.json["green"] == ["tests/test_rows.py::test_every_order_is_exported"]
    assert (claim.status, claim.json["proven"], claim.json["green"]) == (1, False, [])
    assert (unknown.status, "nowhere" in unknown.err) == (2, True)
    assert not world.model.requests


async def test_ctrl_c_stops_a_goal_and_keeps_its_patch(world):
    world.cast.agent = by_step(create_file("half.py", "x = 1\n"), bash("sleep 876.5"))
    process = await world.spawn("goal", "finish", "--repo", "shop", "--check", "false", *OFFLINE, "--json")
    await world.model.until(lambda: processes_with("876.5"), 90)
    process.send_signal(signal.SIGINT)
    done = await finished(process)
    assert (done.status, done.json["ending"]) == (1, "stopped")
    assert "x = 1" in Path(done.json["patch"]).read_text()
    assert not processes_with("876.5")


async def test_a_failing_setup_is_reported_before_any_spend(world):
    done = await world.cli("fix", "it breaks", "--repo", "shop", "--setup", "echo no compiler; false", "--json")
    assert (done.status, done.json["ending"], done.json["cost_usd"]) == (1, "blocked", 0)
    assert "no compiler" in done.json["reason"]


async def test_bad_usage_and_settings_get_one_message_and_status_2(world):
    (world.folder / "plain").mkdir()
    (world.folder / "bin").mkdir()
    (world.folder / "bin/git").symlink_to("/usr/bin/git")
    goal = ("goal", "x", "--repo", "shop")
    for arguments, variables, cause in (
        (("goal", "x", "--repo", "missing"), {}, "neither a folder"),
        (("goal", "x", "--repo", "plain"), {}, "git"),
        ((*goal, "--budget", "-1"), {}, "above zero"),
        (goal, {"ANTHROPIC_API_KEY": None}, "ANTHROPIC_API_KEY is not set"),
        (goal, {"PATH": str(world.folder / "bin")}, "bubblewrap"),
        (("serve",), {"SLACK_BOT_TOKEN": None}, "SLACK_BOT_TOKEN is not set"),
        (("serve",), {"SLACK_BOT_TOKEN": "xoxb-wrong"}, "SLACK_BOT_TOKEN"),
        (("serve",), {"SLACK_APP_TOKEN": "xapp-wrong"}, "SLACK_APP_TOKEN"),
        (("serve",), {"GITHUB_TOKEN": "wrong"}, "GITHUB_TOKEN"),
    ):
        done = await world.cli(*arguments, **variables)
        assert (done.status, done.out, done.err.count("Error:")) == (2, "", 1), (arguments, done.err)
        assert cause in done.err


async def test_serve_survives_a_kill_refuses_a_second_copy_and_stops_on_sigterm(world):
    fixer, stuck_once = world.cast.agent, asyncio.Event()

    async def agent(request):
        if request.step == 4 and not stuck_once.is_set():
            stuck_once.set()
            await asyncio.sleep(600)
        return fixer(request)

    world.cast.agent = agent
    first = await world.spawn("serve")
    try:
        await world.slack.connected(90)
        await world.slack.command(world.channel, world.member, "/loopbot", "watch")
        await world.posted(world.channel, "Watching")
        report = await world.say(story.FIXABLE)
        await world.model.until(stuck_once.is_set, 90)
        second = await world.cli("serve")
        assert (second.status, "Another `loopbot serve`" in second.err) == (2, True)
        assert (await world.cli("runs", "1", "--json")).json["state"] == "running"
    finally:
        first.kill()
    await first.wait()

    restarted = await world.spawn("serve")
    try:
        await world.reply(report, "Fixed, with proof")
    finally:
        restarted.terminate()
    assert (await finished(restarted)).status == 0
    assert [request.step for request in world.asked("agent")] == [0, 1, 2, 3, 4, 4]
    assert (len(world.slack.bot_replies(world.channel, report)), len(world.github.pulls)) == (2, 1)
