"""No cap is passed, by the stand-in's own bills."""

import asyncio

import pytest

from bot.playground.model import Drop, bash, by_step, in_order, say
from tests.bills import billed_usd


def busy(**options):
    return lambda request: bash(f"echo 'STEP = {request.step}' > app.py", **options)


@pytest.mark.parametrize("budget", ["0.05", "0.3", "1"])
async def test_a_run_uses_most_of_its_budget_and_never_more(shop, budget):
    shop.cast.agent = lambda request: busy(output_tokens=request.body["max_tokens"])(request)
    run = await shop.goal(budget=budget)
    assert run.ending == "capped"
    assert 0.8 * float(budget) <= billed_usd(shop.model) <= float(budget)
    assert (await shop.spent(run)).amount / 1e6 == pytest.approx(billed_usd(shop.model), abs=1e-4)
    assert shop.model.requests[-1].body["max_tokens"] < 16_000


async def test_the_cap_holds_with_a_tokenizer_that_makes_a_token_of_every_byte(shop):
    shop.model.bytes_per_token = 1
    shop.cast.agent = lambda request: bash(f"head -c 9000 /dev/urandom | base64 # {request.step}")
    assert (await shop.goal(budget="0.3")).ending == "capped"
    assert 0.24 <= billed_usd(shop.model) <= 0.3


async def test_twenty_runs_racing_for_one_days_budget_do_not_pass_it(shop):
    await shop.open(caps={"day_usd": 3, "triage_share": 0})
    shop.cast.agent = lambda request: busy(output_tokens=min(9000, request.body["max_tokens"]), delay=0.01)(request)
    runs = await asyncio.gather(*(shop.goal() for _ in range(20)))
    assert {run.ending for run in runs} == {"capped"}
    assert 2.4 <= billed_usd(shop.model) <= 3


async def test_the_caps_on_calls_and_time_end_a_run_with_its_patch(shop):
    await shop.open(caps={"model_calls": 7})
    shop.cast.agent = busy()
    run = await shop.goal()
    assert (run.ending, len(shop.model.requests)) == ("capped", 7)
    assert "7 model calls" in run.reason
    assert b"STEP = 6" in run.patch

    await shop.open(caps={"minutes": 0.06})
    shop.cast.agent = by_step(bash("echo half > app.py"), bash("sleep 600"))
    run = await shop.goal()
    assert run.ending == "capped"
    assert "minutes" in run.reason
    assert b"+half" in run.patch


async def test_a_call_that_dies_keeps_its_reservation(shop):
    shop.cast.agent = in_order(Drop(), say("BLOCKED: enough."))
    spent = await shop.spent(await shop.goal())
    assert spent.calls == 2
    assert spent.amount > 16_000 * 10


async def test_a_long_run_goes_on_from_a_summary_and_never_overflows(shop):
    await shop.open(models={"context_tokens": 20_000})
    shop.model.context_window = 20_000
    after = by_step(bash("echo 'LIMIT = 777' >> app.py"), say("Done."))

    def agent(request):
        if len(shop.asked("summary")) == 2:
            return after(request)
        return bash("echo '# kept' > app.py; head -c 9000 /dev/urandom | base64 # " + str(len(shop.model.requests)))

    shop.cast.agent = agent
    run = await shop.goal()
    assert (run.ending, run.rounds) == ("done", 1)
    assert not shop.model.rejected
    assert "Scripted notes" in shop.asked("agent")[-1].first_text
    assert b"+# kept" in run.patch


async def test_a_context_that_is_smaller_than_expected_also_leads_to_a_summary(shop):
    shop.model.context_window = 9000
    after = by_step(bash("echo 'LIMIT = 777' > app.py"), say("Done."))
    shop.cast.agent = lambda request: after(request) if shop.asked("summary") else bash(f"seq {request.step} 3000")
    assert (await shop.goal()).ending == "done"
    assert len(shop.model.rejected) == 1
