"""Lets the transactions of runs through to the database a few at a time."""

import asyncio
from typing import TypeVar

from bot.store.database import Database, Work

T = TypeVar("T")

AT_ONCE = 2  # one at work and one waiting keep the database's thread busy


class Turnstile:
    """That thread takes transactions in order, and an acknowledgement or a stop must not queue behind every run."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._places = asyncio.Semaphore(AT_ONCE)

    async def transact(self, work: Work[T]) -> T:
        """Like the database's own: in order, and even if the caller is cancelled."""
        return await asyncio.shield(self._in_turn(work))

    async def _in_turn(self, work: Work[T]) -> T:
        async with self._places:
            return await self.db.transact(work)
