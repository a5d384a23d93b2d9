"""The progress gate inside the real runner. tests/gates has the full table of patterns."""

import itertools

import pytest

from bot.playground.model import bash, by_step, in_order, replace_in_file, say

CHECK = bash("sh check.sh")


def write(value):
    return bash(f"echo 'LIMIT = {value}' > app.py")


STUCK = {
    "varied edits, one failure": lambda call: CHECK if call % 2 else write(call),
    "the same edit": lambda call: CHECK if call % 2 else write(1),
    "edit and run in one command": lambda call: bash(f"echo 'LIMIT = {call}' > app.py; date +%T.%N; sh check.sh"),
    "edit and revert": lambda call: write(call % 2),
    "a cycle of three": lambda call: CHECK if call % 2 else write(call // 2 % 3),
    "one call again and again": lambda call: bash("cat app.py"),
    "an edit that never applies": lambda call: replace_in_file("app.py", f"missing {call}", "x"),
    "a useless edit and a claim each round": lambda call: say("Done.") if call % 2 else write(call),
}


@pytest.mark.parametrize("pattern", STUCK)
async def test_a_stuck_agent_ends_stalled_within_24_calls(shop, pattern):
    calls = itertools.count()
    shop.cast.agent = lambda request: STUCK[pattern](next(calls))
    run = await shop.goal()
    assert run.ending == "stalled"
    assert len(shop.model.requests) <= 24


async def test_a_first_stall_starts_afresh_on_the_stronger_model_with_what_was_tried(shop):
    rescue = by_step(write(777), say("It wanted 777."))
    shop.cast.agent = lambda request: (
        rescue(request) if "opus" in request.model else STUCK["varied edits, one failure"](request.step)
    )
    run = await shop.goal()
    fresh = shop.asked("agent")[-2]
    assert (run.ending, run.rounds, fresh.step) == ("done", 2, 0)
    assert "echo 'LIMIT = 2'" in fresh.first_text


async def test_a_small_budget_keeps_the_usual_model(shop):
    shop.cast.agent = in_order(bash("cat app.py"))
    assert (await shop.goal(budget="0.5")).ending == "stalled"
    assert {request.model for request in shop.model.requests} == {"claude-sonnet-5-6"}


async def test_slow_real_progress_is_left_alone(shop):
    steps = [
        bash(f"echo '# {left}' > app.py; echo '{left} failed, {40 - left} passed'; false") for left in range(30, 0, -2)
    ]
    shop.cast.agent = by_step(*steps, write(777), say("Done."))
    run = await shop.goal()
    assert (run.ending, run.rounds) == ("done", 1)


async def test_an_agent_that_loops_after_it_has_succeeded_is_still_done(shop):
    shop.cast.agent = by_step(write(777), bash("cat app.py"))
    assert (await shop.goal()).ending == "done"
