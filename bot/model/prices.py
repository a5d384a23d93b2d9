"""What a call cost, and the most that it could."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from genai_prices import Usage
from genai_prices.types import ModelPrice

from bot.config import Price
from bot.errors import UsageError
from bot.money import MILLION


@dataclass(frozen=True)
class Tokens:
    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.fresh + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Quote:
    """The worst case of a call, in millionths of a dollar."""

    prompt: int
    per_output_token: Decimal

    def total(self, max_tokens: int) -> int:
        return self.prompt + math.ceil(self.per_output_token * max_tokens)

    def affordable(self, amount: int, max_tokens: int) -> int:
        """How many of those output tokens the amount covers; negative if it does not even cover the prompt."""
        if amount < self.prompt:
            return -1
        return max_tokens if self.total(max_tokens) <= amount else int((amount - self.prompt) / self.per_output_token)


class Prices:
    def __init__(self, overrides: Mapping[str, Price], listed: Callable[[str], ModelPrice], surcharge: Decimal) -> None:
        self._listed, self._surcharge = listed, surcharge
        self._known = {model: _from_config(price) for model, price in overrides.items()}

    def of(self, model: str) -> ModelPrice:
        if model not in self._known:
            try:
                self._known[model] = self._listed(model)
            except LookupError:
                raise UsageError(
                    f"The model {model} has no known price, so no cap could hold. Check its name, or give its input "
                    f'and output price per million tokens under [prices."{model}"] in loopbot.toml.'
                ) from None
        return self._known[model]

    def cost(self, model: str, tokens: Tokens) -> int:
        return math.ceil(self._exact(model, tokens))

    def quote(self, model: str, prompt_tokens: int) -> Quote:
        """Assumes that nothing is read from the cache and that all of the prompt is written to it."""
        written = self._exact(model, Tokens(cache_write=prompt_tokens))
        per_output_token = self._exact(model, Tokens(cache_write=prompt_tokens, output=1)) - written
        return Quote(max(math.ceil(written), self.cost(model, Tokens(fresh=prompt_tokens))), per_output_token)

    def _exact(self, model: str, tokens: Tokens) -> Decimal:
        # Unlike Anthropic, genai-prices counts cached tokens as part of the input.
        usage = Usage(
            input_tokens=tokens.prompt,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            output_tokens=tokens.output,
        )
        return self.of(model).calc_price(usage)["total_price"] * self._surcharge * MILLION


def _from_config(price: Price) -> ModelPrice:
    rates = {
        "input_mtok": price.input,
        "output_mtok": price.output,
        "cache_read_mtok": price.input if price.cache_read is None else price.cache_read,
        "cache_write_mtok": price.input * 1.25 if price.cache_write is None else price.cache_write,
    }
    return ModelPrice(**{name: Decimal(str(rate)) for name, rate in rates.items()})
