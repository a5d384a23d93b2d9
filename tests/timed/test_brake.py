import asyncio
import time
from functools import partial

import pytest

from bot.errors import LoopbotError
from bot.model.accounts import Account
from bot.model.request import Request
from bot.playground.model import say
from bot.playground.slack import visible_text
from bot.store.tables import Inbox, Outbox, Run, Tick
from tests.timed.ticking import change, rested


async def command(world, text, user, words):
    """The bot never settles while the brake holds its posts."""
    before = len(world.slack.ephemerals)
    await world.slack.command(world.channel, user, "/loopbot", text)
    await world.slack.until(lambda: any(words in visible_text(shown) for shown in world.slack.ephemerals[before:]))


async def test_the_brake_halts_spending_and_posting_across_a_restart_and_loses_nothing(world):
    release = asyncio.Event()

    async def answer(request):
        await release.wait()
        return say(f"Answer {len(world.model.requests)}.")

    world.cast.agent = answer
    guest = world.slack.add_user("visitor", "guest")
    await world.start(repos={})
    assert "Only full members" in await world.command("stop all", user=guest)
    await world.command("5m look", name="/loop")
    under_way = await world.mention("first question")
    await world.model.until(lambda: world.model.requests)
    await world.command("stop all", user=world.colleague)
    await world.posted(world.channel, "pulled by colleague")
    before = world.texts()
    release.set()
    await world.until(lambda: world.rows(Inbox, Inbox.kind == "ending", Inbox.not_before > time.time() + 100))

    await world.start()
    await change(world, 1, next_tick=time.time() - 1000)
    later = await world.mention("second question")
    await world.until(lambda: world.rows(Run, Run.state == "waiting"))
    await world.until(lambda: world.rows(Outbox, Outbox.key == "card:2"))
    await command(world, "list", world.member, "emergency brake is on")
    await command(world, "resume all", world.member, "takes an admin")

    def terminal_run(session):
        session.add(Run(id=99, kind="goal", spec={}, state="ended"))

    await world.parts.db.transact(terminal_run)
    call = partial(world.parts.model.call, Account(world.parts.db.transact, 99, 10**6, 10))
    with pytest.raises(LoopbotError, match="emergency brake") as refusal:
        await call(Request("agent", world.parts.model.models.small, "", [], 100), lambda _: None)
    assert refusal.type is LoopbotError
    assert (len(world.model.requests), world.texts(), await world.rows(Tick)) == (1, before, [])

    await command(world, "resume all", world.admin, "brake is off")
    await world.reply(under_way, "Answer 1.")
    await world.reply(later, "Answer")
    await rested(world, 1)
    assert [row.missed for row in await world.rows(Tick)] == [3]
    assert len(world.model.requests) == 3
