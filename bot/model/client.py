"""One model call: reserve its worst case, stream it, settle what it used."""

import asyncio
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Self

import anthropic
from sqlmodel import Session

from bot.config import Config
from bot.errors import LoopbotError, Unavailable
from bot.model import ledger
from bot.model.accounts import Account, Limit
from bot.model.failures import CapReached, OutOfBudget, diagnose
from bot.model.prices import Prices, Tokens
from bot.model.providers import list_price, make_client, parameters_of, surcharge
from bot.model.request import Reply, Request
from bot.settings import Settings
from bot.store.brake import BRAKED_SECONDS
from bot.store.database import Work
from bot.values import DAY, day_of

ATTEMPTS = 4
LONGEST_WAIT_IN_PLACE = 20

# Given the reply before it is settled. What it returns commits with the settlement, so no reply is paid and then lost.
Record = Callable[[Reply], Work[None] | None]


class Model:
    def __init__(self, config: Config, settings: Settings) -> None:
        self.models = config.models
        self._provider = config.models.provider
        self.prices = Prices(config.prices, partial(list_price, self._provider), surcharge(self._provider, settings))
        for model in self.models.in_use:
            self.prices.of(model)
        self._caps = config.caps
        self._halted: tuple[float, Unavailable] | None = None
        self._client = make_client(self._provider, settings)
        self._messages = self._client.messages  # the SDK imports it on first use, which would hold up the event loop

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def check_access(self) -> str:
        """Whether the key may use every model, found out without spending anything."""
        names = ", ".join(self.models.in_use)
        if not isinstance(self._client, anthropic.AsyncAnthropic):
            return f"{names} have prices; {self._provider} has no free way to try the credentials"
        for model in self.models.in_use:
            try:
                await self._client.models.retrieve(model)
            except anthropic.APIError as error:
                if isinstance(error, anthropic.NotFoundError) and self._client.base_url.host != "api.anthropic.com":
                    return f"{names} have prices; the gateway does not list {model}"
                raise diagnose(error, model, self._provider).error from error
        return names

    async def call(self, account: Account, request: Request, record: Record) -> Reply:
        """Short outages are waited out here; a longer one raises Unavailable."""
        attempt = 1
        while True:
            try:
                return await self._attempt(account, request, record)
            except Unavailable as outage:
                wait = outage.retry_after or 0.5 * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)
                if attempt == ATTEMPTS or wait > LONGEST_WAIT_IN_PLACE or isinstance(outage, OutOfBudget):
                    outage.retry_after = outage.retry_after or 30
                    raise
            await asyncio.sleep(wait)
            attempt += 1

    async def _attempt(self, account: Account, request: Request, record: Record) -> Reply:
        if self._halted and time.monotonic() < self._halted[0]:
            raise self._halted[1].with_traceback(None)
        hold = await self._reserve(account, request)
        try:
            reply = await self._stream(request, hold)
        except asyncio.CancelledError:
            await account.transact(partial(ledger.settle, hold=hold, cost=None))
            raise
        except Exception as error:  # a garbled stream raises whatever the SDK's parser runs into
            failure = diagnose(error, request.model, self._provider)
            if failure.halts_all and isinstance(failure.error, Unavailable):
                self._halted = (time.monotonic() + failure.error.retry_after, failure.error)
            closing = ledger.release if failure.free else partial(ledger.settle, cost=None)
            await account.transact(lambda session: closing(session, hold))
            raise failure.error from error
        recording, cost = record(reply), self.prices.cost(request.model, reply.tokens)

        def close(session: Session) -> None:
            ledger.settle(session, hold, cost)
            if reply.stop_reason == "max_tokens" and hold.lowered_by:
                ledger.announce_cap(session, hold.lowered_by)
            if recording:
                recording(session)

        await account.transact(close)
        return reply

    async def _reserve(self, account: Account, request: Request) -> ledger.Hold:
        quote = self.prices.quote(request.model, request.most_prompt_tokens())
        min_tokens = min(request.min_tokens, request.max_tokens)
        wish = ledger.Wish(request.model, request.purpose, quote, request.max_tokens, min_tokens)
        for tries in range(60):
            limits = account.limits(self._caps, day_of(time.time()))
            outcome = await account.transact(partial(ledger.reserve, account=account, limits=limits, wish=wish))
            if isinstance(outcome, ledger.Hold):
                return outcome
            if isinstance(outcome, ledger.Halt):
                waiting = OutOfBudget(outcome.reason, retry_after=BRAKED_SECONDS)
                raise waiting if outcome.can_wait else LoopbotError(outcome.reason)
            if outcome.why == "calls":
                raise CapReached(f"The run reached its cap of {outcome.limit.calls} model calls.")
            if outcome.why == "money":
                raise out_of_money(outcome.limit)
            await asyncio.sleep(random.uniform(0.02, min(0.05 * (tries + 1), 1)))
        raise OutOfBudget("Other calls have reserved what is left of today's budget.", retry_after=10)

    async def _stream(self, request: Request, hold: ledger.Hold) -> Reply:
        async with (
            asyncio.timeout(ledger.CALL_SECONDS),
            self._messages.stream(max_tokens=hold.max_tokens, **parameters_of(request, self.models)) as stream,
        ):
            message = await stream.get_final_message()
        if message.stop_reason is None:
            raise EOFError("the stream closed early")
        usage, details = message.usage, message.stop_details
        blocks = [block.model_dump(exclude_none=True, exclude={"parsed_output"}) for block in message.content]
        return Reply(
            # The API sends empty text blocks at times, and rejects them when they are sent back.
            content=[block for block in blocks if block["type"] != "text" or block["text"].strip()],
            stop_reason=message.stop_reason,
            tokens=Tokens(
                usage.input_tokens,
                usage.cache_read_input_tokens or 0,
                usage.cache_creation_input_tokens or 0,
                usage.output_tokens,
            ),
            refusal=getattr(details, "category", None),
            lowered_by=hold.lowered_by,
        )


def out_of_money(limit: Limit) -> Exception:
    if not limit.setting:
        return CapReached(ledger.spent_message(limit))
    return OutOfBudget(ledger.spent_message(limit), retry_after=DAY - time.time() % DAY + 1)
