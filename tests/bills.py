"""The stand-in's own account of what was used, priced apart from the code under test."""

# US dollars per million tokens: input, cache write, cache read, output.
PRICES = {
    "claude-sonnet-5-6": (2, 2.5, 0.1, 10),
    "claude-opus-5-6": (4, 5, 0.2, 20),
    "claude-haiku-5-5": (0.1, 0.125, 0.01, 0.5),
}
FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def billed_usd(model):
    return sum(
        bill.usage[field] * price / 1e6
        for bill in model.billed
        for field, price in zip(FIELDS, PRICES[bill.model], strict=True)
    )
