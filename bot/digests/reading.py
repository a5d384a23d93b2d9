"""What was said in a channel in a span of time, a thread at a time, so that no more than a page is ever held."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile

from bot.slack.client import Slack
from bot.slack.history import pages, replies
from bot.slack.messages import Message, read_message, timestamp
from bot.store.tables import Json
from bot.values import DAY

# A reply does not move its parent, so old parents must be paged through to see their `latest_reply`.
OLD_DAYS = 90
OLD_PAGES = 50
THREADS_AT_ONCE = 8


@dataclass(frozen=True)
class Window:
    """After `since`, up to and including `until`."""

    since: float
    until: float

    def holds(self, ts: str) -> bool:
        return round(self.since, 6) < float(ts) <= round(self.until, 6)


@dataclass(frozen=True)
class Thread:
    opening: Message | None  # its parent, if that is only there to be understood by
    news: list[Message]  # in the window, oldest first, without the bot's own
    unreplied: frozenset[str]  # the ts of each message that nobody else has written after


class ChannelReader:
    def __init__(self, slack: Slack, channel: str, window: Window) -> None:
        self._slack, self._channel, self._window = slack, channel, window
        self.cut_short = False  # there were more old messages than it looks through

    async def threads(self) -> AsyncGenerator[Thread]:
        """By their parents' age, newest first, however Slack cuts its pages."""
        broadcast: set[str] = set()  # threads that are known to have news, however old their parents are
        async with aclosing(self._pages()) as history:
            async for page in history:
                parents = []
                for item in sorted(page, key=lambda item: Decimal(item["ts"]), reverse=True):
                    ts, root = item["ts"], timestamp(item.get("thread_ts")) or item["ts"]
                    if root != ts:
                        broadcast |= {root} if self._window.holds(ts) else set()
                    elif self._window.holds(ts) or self._has_new_replies(item):
                        broadcast.discard(ts)
                        parents.append(item)
                async for thread in self._opened(parents):
                    yield thread
        for root in sorted(broadcast):
            if found := self._thread(await replies(self._slack, self._channel, root)):
                yield found

    async def _pages(self) -> AsyncGenerator[list[Json]]:
        since, old_pages = self._window.since, 0
        oldest, latest = str(max(since - OLD_DAYS * DAY, 1)), str(self._window.until + 0.001)
        async for page in pages(self._slack, self._channel, None, oldest, latest):
            old_pages += all(float(item["ts"]) <= since for item in page)
            if old_pages > OLD_PAGES:
                self.cut_short = True
                return
            yield page

    def _has_new_replies(self, item: Json) -> bool:
        return float(timestamp(item.get("latest_reply")) or 0) > self._window.since

    async def _opened(self, parents: Sequence[Json]) -> AsyncGenerator[Thread]:
        slots = asyncio.Semaphore(THREADS_AT_ONCE)

        async def fetch(ts: str) -> list[Message]:
            async with slots:
                return await replies(self._slack, self._channel, ts, str(self._window.since))

        busy = {item["ts"]: asyncio.create_task(fetch(item["ts"])) for item in parents if self._has_new_replies(item)}
        try:
            answers = dict(zip(busy, await asyncio.gather(*busy.values()), strict=True))
        finally:
            for task in busy.values():
                task.cancel()
        for item in parents:
            parent = read_message(item, self._channel)  # None if it was deleted; its replies still count
            if thread := self._thread([*filter(None, [parent]), *answers.get(item["ts"], [])]):
                yield thread

    def _thread(self, messages: Sequence[Message]) -> Thread | None:
        news = [said for said in messages if self._window.holds(said.ts) and not self._slack.me.wrote(said)]
        if not news:
            return None
        first = messages[0]
        last_words = takewhile(lambda said: said.user == messages[-1].user and not said.bot_id, reversed(messages))
        opening = first if not first.thread_ts and first is not news[0] else None
        return Thread(opening, news, frozenset(said.ts for said in last_words if said.user))
