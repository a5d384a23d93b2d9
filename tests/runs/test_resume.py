"""Any worker can take up a run, and only the last to claim it can write."""

import asyncio
from functools import partial

import pytest
from sqlmodel import update

from bot.playground.model import bash, by_step, in_order, rate_limited, say
from bot.runs.entries import RoundBegan
from bot.runs.journal import Journal, LeaseLost
from bot.runs.queue import read_journal, wake_runs
from bot.runs.turnstile import Turnstile
from bot.store.tables import Run
from bot.tasks import cancel


async def test_a_run_that_waits_holds_no_lease_and_goes_on_without_repeating_a_call(shop):
    shop.cast.agent = in_order(
        bash("echo 'LIMIT = 777' > app.py; export GONE=1"), rate_limited(900), bash("cat app.py"), say("Done.")
    )
    run = await shop.goal(channel="C1")
    assert (run.state, run.lease_until) == ("waiting", 0)
    assert (await shop.finish(run.id)).state == "waiting"

    await shop.db.transact(wake_runs)
    run = await shop.finish(run.id)
    assert run.ending == "done"
    assert [request.step for request in shop.asked("agent")] == [0, 1, 1, 2]
    assert "shell was restarted" in shop.asked("agent")[2].last_text
    assert "LIMIT = 777" in shop.asked("agent")[3].last_text


async def test_an_interrupted_command_is_run_again_and_its_reply_is_not_paid_twice(shop):
    shop.cast.agent = by_step(bash("sleep 1; echo 'LIMIT = 777' > app.py"), say("Done."))
    run_id = await shop.start()
    first = asyncio.create_task(shop.worker.continue_run(run_id))
    while not await shop.db.transact(partial(read_journal, run_id=run_id, kinds=["replied"])):
        await asyncio.sleep(0.01)
    await cancel(first)

    assert (await shop.finish(run_id)).ending == "done"
    assert [request.step for request in shop.asked("agent")] == [0, 1]


async def test_a_worker_whose_lease_was_taken_records_nothing(shop):
    run_id = await shop.start()
    frozen = await Journal.claim(Turnstile(shop.db), run_id)
    assert await Journal.claim(Turnstile(shop.db), run_id) is None
    await shop.db.transact(lambda session: session.exec(update(Run).values(lease_until=0)))
    assert await Journal.claim(Turnstile(shop.db), run_id)

    frozen.add(RoundBegan())
    with pytest.raises(LeaseLost):
        await frozen.flush()
    with pytest.raises(LeaseLost):
        await frozen.listen()
    assert await shop.db.transact(partial(read_journal, run_id=run_id)) == []
