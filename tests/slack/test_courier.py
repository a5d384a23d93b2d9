import asyncio
import contextlib

import pytest
from sqlalchemy import text

from bot.playground.slack import LocalSlack
from bot.slack import claims
from bot.slack.courier import Courier
from bot.slack.outbox import Place, post, react
from tests.slack.office import says


class SlowSlack(LocalSlack):
    """Posts to the slow channel take effect, and are answered only when the gate opens."""

    def __init__(self):
        super().__init__()
        self.slow, self.gate = self.add_channel("slow"), asyncio.Event()

    async def _call(self, request):
        response = await super()._call(request)
        if request.match_info["method"] == "chat.postMessage" and (await request.post())["channel"] == self.slow:
            await self.gate.wait()
        return response


@pytest.fixture
async def local():
    async with SlowSlack() as local:
        yield local


@contextlib.asynccontextmanager
async def running(work):
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def test_a_slow_channel_holds_up_nothing_else(local, office, channel, reporter):
    ts = await local.say(local.slow, reporter, "report")
    async with running(office.courier.run()):
        for key in ("one", "two"):
            await office.put(post, key, Place(local.slow), says(key))
        await office.put(react, "eyes", local.slow, ts, "eyes")
        await office.put(post, "other", Place(channel), says("other"))
        await local.until(lambda: local.bot_posts(channel) and local.reactions(local.slow, ts))
        assert len(await local.until(lambda: local.bot_posts(local.slow))) == 1
        local.gate.set()
        await local.until(lambda: len(local.bot_posts(local.slow)) == 2)


async def test_several_couriers_keep_order_and_double_nothing(local, office, channel, reporter):
    threads = [await local.say(channel, reporter, "report") for _ in range(3)]
    for number in range(8):
        for ts in threads:
            await office.put(post, f"{ts}:{number}", Place(channel, ts), says(str(number)))
    await asyncio.gather(*(Courier(office.db, office.slack).drain() for _ in range(3)))
    for ts in threads:
        assert [reply["text"] for reply in local.bot_replies(channel, ts)] == list("01234567")


async def test_a_courier_that_died_mid_post_is_not_repeated(local, office):
    await office.put(post, "reply", Place(local.slow), says("once"))
    async with running(Courier(office.db, office.slack).drain()):
        await local.until(lambda: local.bot_posts(local.slow))
    local.gate.set()
    await office.later()
    assert [message["ts"] for message in local.bot_posts(local.slow)] == [(await office.row("reply")).ts]


async def test_a_claim_that_was_taken_over_writes_nothing(office, channel):
    await office.put(post, "reply", Place(channel), says("once"))
    lane = claims.Lane(channel, in_order=True)
    frozen = await office.put(claims.claim, lane)
    assert await office.put(claims.claim, lane) is None
    await office.later()
    with pytest.raises(claims.ClaimLost):
        await office.put(claims.hold, frozen)


async def test_it_outlives_a_database_that_goes_away(local, office, caplog):
    async def rename(old, new):
        await office.db.transact(lambda session: session.exec(text(f"ALTER TABLE {old} RENAME TO {new}")))

    async with running(office.courier.run()):
        for key in ("one", "two"):
            await office.put(post, key, Place(local.slow), says(key))
        await local.until(lambda: local.bot_posts(local.slow))
        await rename("outbox", "away")
        local.gate.set()
        await local.until(lambda: "cannot be written" in caplog.text and "cannot be read" in caplog.text)
        await rename("away", "outbox")
        await office.expire()
        await local.until(lambda: len(local.bot_posts(local.slow)) == 2)
    assert [message["text"] for message in local.bot_posts(local.slow)] == ["one", "two"]
