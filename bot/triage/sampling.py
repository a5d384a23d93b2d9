"""A seeded sample of a channel, and its triage outside any watch: nothing is filed, posted or fixed."""

import asyncio
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.config import Repo
from bot.errors import Unavailable, UsageError
from bot.model.clerk import Clerk
from bot.model.client import Record
from bot.model.failures import BadAnswer, RequestRejected
from bot.model.prices import Prices, Tokens
from bot.model.request import Reply, Request, most_tokens
from bot.slack.messages import Message
from bot.triage.desk import AT_ONCE, BATCH
from bot.triage.labels import Label, triage
from bot.values import DAY

NO_REAL_TIME = 1e11


class Sample:
    """Every message that a watch would triage has the same chance, and only the chosen ones are kept."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, random.Random(0)
        self._chosen: list[Message] = []
        self._first, self._last = float("inf"), 0.0
        self.messages = self.replies = 0

    def offer(self, message: Message) -> None:
        if float(message.ts) >= NO_REAL_TIME:
            raise UsageError(f"A message has the ts {message.ts[:30]}, which is no time in seconds. Export it again.")
        if message.thread_ts:
            self.replies += 1
            return
        self.messages += 1
        self._first, self._last = min(self._first, float(message.ts)), max(self._last, float(message.ts))
        # Shuffled as it fills, so that a triage that is cut short has still seen a fair sample.
        if (place := self._random.randrange(self.messages)) < self._size:
            if len(self._chosen) < self._size:
                self._chosen.insert(place, message)
            else:
                self._chosen[place] = message

    @property
    def chosen(self) -> Sequence[Message]:
        return self._chosen

    @property
    def days(self) -> int:
        """Calendar days in UTC, from the first message's to the last's."""
        return int(self._last // DAY - self._first // DAY) + 1 if self.messages else 1


@dataclass
class Labelled:
    labels: dict[int, Label] = field(default_factory=dict)  # by position; the others got no usable answer
    calls: int = 0
    cost: int = 0
    prompt_cost: int = 0  # of the instructions alone, which every call sends again
    interrupted: Unavailable | None = None
    trouble: str | None = None  # why some have no label


class Labeller:
    """For one sample. What a batch's answer leaves out is asked again, and at last alone."""

    def __init__(self, clerk: Clerk, prices: Prices, repos: Sequence[Repo] = ()) -> None:
        self._clerk, self._prices, self._repos = clerk, prices, repos
        self._result = Labelled()

    async def label(self, texts: Sequence[str], batch: int = BATCH, at_once: int = AT_ONCE) -> Labelled:
        result, slots = self._result, asyncio.Semaphore(at_once)

        async def ask(places: Sequence[int]) -> None:
            async with slots:
                if places and not result.interrupted:
                    await self._ask({place: texts[place] for place in places})

        # The first batch shows whether the server answers batches at all.
        await ask(range(len(texts))[:batch])
        for size in (batch, batch, 1) if result.labels and batch > 1 else (1,):
            left = [place for place in range(len(texts)) if place not in result.labels]
            await asyncio.gather(*(ask(left[start : start + size]) for start in range(0, len(left), size)))
        if result.interrupted and not result.labels:
            raise result.interrupted
        result.trouble = str(result.interrupted or result.trouble) if len(result.labels) < len(texts) else None
        return result

    async def _ask(self, texts: Mapping[int, str]) -> None:
        places = list(texts)

        def keep(labels: Mapping[int, Label]) -> None:
            self._result.labels |= {places[position]: label for position, label in labels.items()}

        try:
            await triage(replace(self._clerk, call=self._metered), list(texts.values()), self._repos, keep)
        except (BadAnswer, RequestRejected) as error:
            self._result.trouble = str(error)
        except Unavailable as outage:
            self._result.interrupted = outage

    async def _metered(self, request: Request, record: Record) -> Reply:
        reply = await self._clerk.call(request, record)
        fixed = most_tokens([request.system, request.schema])
        instructions = reply.tokens.prompt * fixed // (fixed + most_tokens(request.messages))
        self._result.calls += 1
        self._result.cost += self._prices.cost(request.model, reply.tokens)
        self._result.prompt_cost = self._prices.cost(request.model, Tokens(fresh=instructions))
        return reply
