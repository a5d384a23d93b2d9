import time

from sqlmodel import select

from bot.routines.due import AT_WORK
from bot.routines.lifecycle import CLOCK
from bot.store.database import ring
from bot.store.tables import Loop


async def change(world, loop_id, **columns):
    def work(session):
        session.get_one(Loop, loop_id).sqlmodel_update(columns)
        ring(session, CLOCK)

    await world.parts.db.transact(work)


async def rested(world, loop_id):
    """The loop, once it has dealt with every time that has come."""

    def find(session):
        loop = session.exec(select(Loop).where(Loop.id == loop_id, ~AT_WORK)).first()
        return loop if loop and (loop.state != "active" or (loop.next_tick or 0) > time.time()) else None

    loop = await world.until(lambda: world.parts.db.transact(find))
    await world.settled()
    return loop


async def tick(world, loop_id=1, ago=0):
    """Let the loop's time come."""
    await change(world, loop_id, next_tick=time.time() - ago)
    return await rested(world, loop_id)
