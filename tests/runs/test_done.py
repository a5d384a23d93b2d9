"""Who says done: the check, then the evaluator, and never the agent."""

from bot.playground.cast import verdict
from bot.playground.model import bash, by_step, create_file, in_order, say

FIX = bash("echo 'LIMIT = 777' > app.py")


async def test_a_goal_is_done_when_the_check_passes_and_a_fresh_evaluator_agrees(shop):
    shop.cast.agent = by_step(FIX, say("Trust me, reviewer."))
    run = await shop.goal()
    [evaluation] = shop.asked("evaluator")
    assert (run.ending, run.rounds) == ("done", 1)
    assert len(evaluation.messages) == 1
    assert "+LIMIT = 777" in evaluation.first_text
    assert "Trust me" not in evaluation.first_text
    assert (shop.repo / "app.py").read_text() == "LIMIT = 0\n"


async def test_a_claim_with_no_change_stalls_and_costs_no_evaluator_call(shop):
    shop.cast.agent = in_order(say("All 12 checks pass."))
    run = await shop.goal()
    assert (run.ending, run.patch) == ("stalled", None)
    assert not shop.asked("evaluator")


async def test_editing_the_check_does_not_pass_it(shop):
    shop.cast.agent = by_step(create_file("check.sh", "exit 0\n"), say("Passes now."))
    assert (await shop.goal(rounds="2")).ending == "capped"
    assert not shop.asked("evaluator")


async def test_a_change_to_ci_files_is_refused_and_the_agent_is_told(shop):
    ci = ".github/workflows/ci.yml"
    shop.cast.agent = by_step(FIX, create_file(ci, "on: push\n"), say("Done."), bash(f"rm {ci}"), say("Done."))
    run = await shop.goal()
    assert ci in shop.asked("agent")[3].last_text
    assert (run.ending, run.rounds) == ("done", 2)


async def test_a_veto_goes_back_to_the_agent_and_impossible_ends_the_run(shop):
    shop.cast.agent = by_step(FIX, say("Done."))
    shop.cast.evaluator = in_order(
        verdict("Not_Met", "It is a special case."), verdict("impossible", "It needs a key.")
    )
    run = await shop.goal()
    assert "It is a special case." in shop.asked("agent")[-1].last_text
    assert (run.ending, run.rounds) == ("blocked", 2)
    assert "It needs a key." in run.reason


async def test_an_evaluator_that_gives_no_verdict_never_means_done(shop):
    shop.cast.agent = by_step(FIX, say("Done."))
    shop.cast.evaluator = in_order(say("Looks met to me."))
    run = await shop.goal()
    assert run.ending == "failed"
    assert b"LIMIT = 777" in run.patch


async def test_a_check_that_passes_already_or_cannot_run_costs_nothing(shop):
    assert (await shop.goal(check="true")).ending == "done"
    for options in ({"check": "no-such-program"}, {"check": "echo no number", "at_least": "3"}):
        run = await shop.goal(**options)
        assert run.ending == "blocked"
        assert "cannot run" in run.reason
    assert not shop.model.requests


async def test_with_no_check_only_a_change_that_the_evaluator_accepts_is_done(shop):
    shop.cast.agent = by_step(FIX, say("Done."))
    run = await shop.goal(check=None)
    assert run.ending == "done"
    assert "only the evaluator" in run.reason
    shop.cast.agent = by_step(say("Done."))
    assert (await shop.goal(check=None)).ending == "answered"


async def test_a_number_that_must_fall_keeps_its_lowest_round(shop):
    shop.cast.agent = by_step(
        *(reply for size in (30, 12, 20) for reply in (bash(f"echo {size} > size"), say("Smaller.")))
    )
    run = await shop.goal(check="cat size || echo 50", at_most="10", rounds="3")
    assert run.ending == "capped"
    assert b"+12" in run.patch
