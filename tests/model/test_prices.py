from functools import partial

import pytest

from bot.config import Config, Price
from bot.errors import UsageError
from bot.model.client import Model
from bot.model.prices import Prices, Tokens
from bot.model.providers import list_price
from bot.settings import Settings


def prices_with(**overrides):
    return Prices(overrides, partial(list_price, "anthropic"), 1)


def test_cached_tokens_and_long_prompts_have_their_own_prices():
    prices = prices_with()
    assert prices.cost("claude-sonnet-5-6", Tokens(fresh=1000, cache_read=10_000, cache_write=2000, output=100)) == 9000
    assert prices.cost("claude-haiku-5-5", Tokens(fresh=100_000, output=1000)) == 10_500
    assert prices.cost("claude-haiku-5-5", Tokens(fresh=1, cache_read=100_000, output=1000)) == 7501


def test_a_quote_assumes_that_the_whole_prompt_is_written_to_the_cache():
    assert prices_with().quote("claude-sonnet-5-6", 1000).total(100) == 3500
    assert prices_with(local=Price(input=0, output=0)).quote("local", 1000).affordable(0, 500) == 500


def test_a_model_with_no_price_is_refused():
    with pytest.raises(UsageError, match=r'\[prices."claude-next"\]'):
        Model(Config.model_validate({"models": {"work": "claude-next"}}), Settings())
