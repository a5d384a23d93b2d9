"""Numbers, amounts and lengths of time, as people type them in Slack and in the terminal."""

import re
from datetime import UTC, datetime

from bot.errors import UsageError

_NUMBER = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d*)?|\.\d+)", re.ASCII)
DAY = 86_400
_UNITS = {"seconds secs sec second s": 1, "minutes minute mins min m": 60, "hours hour hrs hr h": 3600}
_UNITS |= {"days day d": DAY, "weeks week w": 604_800}
SECONDS = {name: seconds for names, seconds in _UNITS.items() for name in names.split()}
_SPAN = rf"(\d{{1,6}}(?:\.\d+)?) ?({'|'.join(SECONDS)})(?![a-z])"
DURATION = rf"(?:{_SPAN} ?){{1,4}}"


def number(text: str, what: str) -> float:
    bare = text.strip().removesuffix("%").replace("−", "-")
    if not _NUMBER.fullmatch(bare):
        raise UsageError(f"{what} takes a number such as 90 or 0.5, not {text}.")
    return float(bare.replace(",", ""))


def count(text: str, what: str, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not 1 <= int(text) <= most:
        raise UsageError(f"{what} takes a whole number from 1 to {most}, not {text}.")
    return int(text)


def amount(text: str, what: str) -> float:
    bare = re.sub(r"(?i)^(?:us)?\$|(?:\$|usd)$", "", text.strip()).strip()
    if not _NUMBER.fullmatch(bare) or (usd := float(bare.replace(",", ""))) <= 0:
        raise UsageError(f"{what} takes an amount in dollars above zero, such as 2 or $0.50, not {text}.")
    return usd


def duration(text: str, what: str) -> int:
    typed = text.strip().lower()
    if not re.fullmatch(DURATION, typed):
        raise UsageError(f"{what} takes a length of time such as 15m, 2h or 1d, not {text}.")
    seconds = round(sum(float(size) * SECONDS[unit] for size, unit in re.findall(_SPAN, typed)))
    if not 60 <= seconds <= 366 * DAY:
        raise UsageError(f"{what} must be between a minute and a year, not {text}.")
    return seconds


def in_words(seconds: float) -> str:
    """As it reads after "every"."""
    units = (("day", DAY), ("hour", 3600), ("minute", 60), ("second", 1))
    unit, size = next((unit, size) for unit, size in units if round(seconds) % size == 0)
    return unit if round(seconds) == size else f"{round(seconds) // size} {unit}s"


def interval(text: str) -> int:
    """Also takes "every hour" and "daily"."""
    typed = re.sub(r"^(?:every|each) ", "", text.strip().lower())
    named = {"hourly": "1h", "daily": "1d", "weekly": "1w", "half hour": "30m", "half an hour": "30m"}
    return duration(named.get(typed) or (f"1 {typed}" if typed in SECONDS else typed), "An interval")


def day_of(moment: float) -> str:
    """Budgets renew at midnight UTC."""
    return datetime.fromtimestamp(moment, UTC).date().isoformat()
