"""An outbox and its courier, with time passing only when a test says so."""

from sqlalchemy import update
from sqlmodel import select

from bot.slack.content import Content, section
from bot.slack.courier import Courier
from bot.store.tables import Inbox, Outbox


def says(text):
    return Content(text=text, blocks=section(text))


class Office:
    def __init__(self, db, slack):
        self.db, self.slack, self.courier = db, slack, Courier(db, slack)

    async def put(self, verb, *arguments, **options):
        return await self.db.transact(lambda session: verb(session, *arguments, **options))

    async def send(self, verb, *arguments, **options):
        await self.put(verb, *arguments, **options)
        await self.courier.drain()

    async def expire(self):
        """Every wait and every lease runs out."""
        await self.db.transact(lambda session: session.exec(update(Outbox).values(not_before=0)))

    async def later(self):
        await self.expire()
        await self.courier.drain()

    async def row(self, key):
        return await self.db.transact(lambda session: session.exec(select(Outbox).where(Outbox.key == key)).one())

    async def notices(self):
        rows = await self.db.transact(lambda session: session.exec(select(Inbox)).all())
        return [row.payload["text"] for row in rows]
