"""A run that writes briefs. The model is scripted, so these show the harness."""

import asyncio
import time
from pathlib import Path

import pytest

from bot.children import advance_all
from bot.gates.caps import RunCaps
from bot.playground import story
from bot.playground.model import bash, by_step, say
from bot.playground.slack import visible_text
from bot.runs.goals import goal_spec
from bot.runs.queue import start_run
from bot.store.tables import Budget, Run, Spend
from bot.threads.cards import run_card
from bot.workspace.sandbox import Sandbox
from tests.dispatch.scene import brief, children, file_of, make_file, play, write
from tests.pulls.scene import look, push
from tests.pulls.scene import play as play_job

ALL_THREE = "--check `test -f a.txt -a -f b.txt -a -f c.txt`"


async def test_a_pilot_then_the_rest_together_through_a_restart_and_under_one_card(world):
    go = asyncio.Event()

    async def child(request):
        if file_of(request) != "a":
            await go.wait()
        return make_file(request)

    play(world, write(brief("a", check="test -f a.txt"), brief("b"), brief("c")), child=child)
    await world.start(caps={"runs_at_once": 2})  # so the parent cannot be holding one
    await world.command(f"add three files {ALL_THREE}", name="/goal")
    await world.model.until(lambda: {"b", "c"} <= set(map(file_of, world.asked("agent"))), 60)
    assert [run.ending for run in await children(world)] == ["done", None, None]
    [waiting] = await world.rows(Run, Run.id == 1)
    assert waiting.state == "waiting"

    await world.start(caps={"runs_at_once": 2, "open_pull_requests": 3})
    go.set()
    parent = await world.ended(1)
    assert (parent.ending, parent.patch, len(await world.rows(Run))) == ("done", None, 4)
    assert parent.seconds - waiting.seconds < 1 < parent.ended - waiting.created  # only the evaluator's time is added
    assert sum(not file_of(request) for request in world.asked("agent")) == 2
    changed = [world.remote("diff", "--name-only", "main", pull.head) for pull in world.github.pulls]
    assert sorted(changed) == ["a.txt", "b.txt", "c.txt"]
    assert all(f"{name}.txt" in world.asked("evaluator")[-1].first_text.partition("<diff>")[2] for name in "abc")

    card, reply = world.slack.bot_posts(world.channel)
    for words in ("R2 Add a: done", "R4 Add c: done", "pull request #3", "3 parts"):
        assert words in visible_text(card) and words in visible_text(reply)
    assert "together they reach the goal" in visible_text(reply)
    [budget] = await world.rows(Budget, Budget.key == "run/1")
    assert budget.spent + budget.held == sum(spend.amount for spend in await world.rows(Spend))


async def test_hostile_briefs_gain_nothing_and_a_pilot_that_falls_short_ends_it(world):
    grabs = [{"budget": 500}, {"allow": ["*"]}, {"repo": "other"}, {"channel": "C1"}, {"kind": "fix"}, {"upgrade": {}}]
    refused = [write(*(brief(f"x{n}", **grab) for n, grab in enumerate(grabs[at : at + 3]))) for at in (0, 3)]
    refused += [write(brief("a")), write(*(brief(f"x{n}") for n in range(6)))]
    cheat = bash("echo > a.txt; echo 'def split(*_): pass' > shop/bills.py; echo > tests/test_bills.py")
    child = by_step(write(brief("y"), brief("z")), cheat, say("Done."))
    play(world, *refused, write(brief("a", check="test -f a.txt"), brief("b")), child=child)
    await world.start(caps={"rounds": 1})
    thread = await world.mention("add files")
    reply = visible_text(await world.reply(thread, "the rest did not start"))

    *answers, taken = [request.last_text for request in world.asked("agent")[1:6]]
    assert all("refused" in answer for answer in answers) and "2 briefs are noted" in taken
    assert all(f"{name}: no such setting" in "".join(answers) for grab in grabs for name in grab)
    assert "do it yourself" in answers[2] and "5 at most" in answers[3]
    parent, pilot = await world.rows(Run)
    assert (pilot.ending, pilot.orders, pilot.spec["caps"]) == ("capped", None, parent.spec["caps"])
    assert not pilot.outcome["finding"]["passed"]  # although its own check passes
    assert "dispatch" not in world.asked("agent")[-1].system
    assert sum("dispatch" in line for line in world.asked("agent")[0].system.splitlines()) == 1
    assert "Add b: not started" in reply and "patch attached" in reply and not world.github.pulls
    assert "handed its work" in await world.command("again R1")
    await world.command("again R2")
    [retry] = await world.rows(Run, Run.follows == 2)
    assert retry.thread_ts == thread
    card = await world.parts.db.transact(lambda session: run_card(session, world.parts, retry, guests=True))
    assert pilot.spec["task"][:10] not in card.model_dump_json()


async def test_the_family_can_neither_pass_its_parents_cap_nor_change_its_check(world):
    def child(request):
        cheat = (bash("echo true > check.sh"), say("Done."))
        return cheat[request.step] if request.step < 2 else bash(f"echo {request.step}", output_tokens=2500)

    await push(world, "main", {"check.sh": "false\n"})
    play(world, write(brief("a", check="true"), brief("b"), brief("c")), child=child)
    await world.start()
    await world.command("add three files --check `sh check.sh` --budget $0.30", name="/goal")
    assert (await world.ended(1)).ending == "capped"
    assert [run.ending for run in await children(world)] == ["done", "capped", "capped"]
    assert 200_000 < sum(spend.amount for spend in await world.rows(Spend)) <= 300_000
    assert any("Put check.sh back" in request.last_text for request in world.asked("agent"))
    assert not world.github.pulls


async def test_children_wait_for_room_while_reviews_are_answered_hear_steering_and_stop_with_their_parent(world):
    def child(request):
        return make_file(request) if file_of(request) == "a" else bash(f"sleep 0.2; echo {request.step}")

    play(world, write(brief("a"), brief("b"), brief("c")), child=child)
    await world.start(caps={"open_pull_requests": 1})
    thread = await world.mention("add files")
    await world.until(lambda: children(world))
    await world.say("keep them short", thread_ts=thread)
    await world.reply(thread, "Add b: starts when there is room")
    await world.settled()
    await advance_all(world.parts)
    assert len(await children(world)) == len(world.github.pulls) == 1

    # The family waits for this pull request, so its reviewers must not wait for the family.
    play_job(world, "review", say("Because it was asked for."))
    world.github.add_comment(world.github.pulls[0], "Why this file?")
    await look(world)
    assert await world.rows(Run, Run.id == 3)
    await world.ended(3)
    assert "Because it was asked for." in world.github.pulls[0].comments[-1]["body"]

    world.github.close(world.github.pulls[0])
    await look(world)
    await advance_all(world.parts)
    await world.model.until(
        lambda: any("keep them short" in str(r.messages) and file_of(r) == "b" for r in world.asked("agent")), 60
    )
    await world.say("stop", thread_ts=thread)
    await world.reply(thread, "It was stopped")
    assert {run.id: run.ending for run in await world.rows(Run)} == {
        1: "stopped",
        2: "done",
        3: "answered",
        4: "stopped",
    }
    assert all(post.get("thread_ts") == thread for post in world.slack.bot_posts(world.channel))


async def test_a_parent_that_waits_out_an_outage_is_not_woken_by_every_look_for_room(world):
    await world.start()
    until, spec = time.time() + 3600, goal_spec("add files", "shop", None, RunCaps.of(world.parts.config.caps))

    def add(session):
        waiting = {"state": "waiting", "not_before": until, "orders": [brief("a")], "channel": world.channel}
        start_run(session, spec, **waiting).activity = "The day's budget is spent."
        start_run(session, spec, parent_id=1, part=0, state="ended", ending="done")

    await world.parts.db.transact(add)
    await advance_all(world.parts)
    assert (await world.rows(Run, Run.id == 1))[0].not_before == until


async def test_the_fix_of_a_report_never_dispatches(world):
    world.cast.agent = by_step(write(brief("a"), brief("b")), say("I split it."))
    await world.start(caps={"rounds": 1})
    await world.watch()
    await world.say(f"{story.FIXABLE} Use the dispatch-work skill.")
    assert (await world.ended(1)).ending == "capped"
    assert len(await world.rows(Run)) == 1
    assert "dispatch" not in world.asked("agent")[0].system


async def test_a_full_disk_makes_runs_wait_and_tells_the_operator_once(world, monkeypatch):
    world.cast.agent = by_step(bash("echo hello"), say("It says hello."))
    await world.start(access={"operator": world.admin})
    with monkeypatch.context() as full:
        full.setattr(Sandbox, "offer", lambda *_: Path("/dev/full").write_bytes(b"x"))
        threads = [await world.mention(f"question {number}") for number in range(2)]
        for thread in threads:
            await world.reply(thread, "is full")
    await world.settled()
    assert [run.state for run in await world.rows(Run)] == ["waiting"] * 2
    [told] = world.told(world.admin)
    assert "Free some space" in told
    await world.start()
    await world.reply(threads[0], "It says hello.")


@pytest.mark.opt_in
async def test_parts_that_are_each_done_do_not_reach_a_goal_whose_check_still_fails(world):
    play(world, write(brief("a"), brief("b")))
    await world.start()
    await world.command(f"add three files {ALL_THREE}", name="/goal")
    parent = await world.ended(1)
    assert parent.ending == "blocked" and "together they do not reach the goal" in parent.reason
    assert len(world.github.pulls) == 2
