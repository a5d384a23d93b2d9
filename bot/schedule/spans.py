"""Lengths of time within a sentence: "15m", "two hours", "half an hour", "1 hour and 30 minutes"."""

import re

from bot import values

_SMALL = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_SMALL.split(), 1)}
_NUMBERS |= {"a": 1, "an": 1, "other": 2, "fifteen": 15, "twenty": 20, "thirty": 30, "forty-five": 45, "sixty": 60}
_NUMBER = "|".join(_NUMBERS)

EVERY = "(?:every|each|once (?:an?|per|every))"
UNIT = "(?:minute|hour|day|week)"
SPAN = rf"(?:half(?: an)?[ -]hour|(?:{_NUMBER}) (?:{UNIT}|second|min)s?\b|{values.DURATION}(?:and {values.DURATION})?)"


def seconds_in(words: str, what: str) -> int:
    """Of a span, a unit alone, or a word such as "hourly", with or without "every" before it."""
    span = re.sub(rf"^{EVERY} ", "", words.strip().lower())
    span = re.sub(r"half(?: an)?[ -]hour", "30m", span).replace("and ", "")
    span = re.sub(rf"^(?:{_NUMBER})(?= )", lambda number: str(_NUMBERS[number[0]]), span)
    return values.duration(span, what) if span[0].isdigit() else values.interval(span)
