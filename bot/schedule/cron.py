"""Five-field cron."""

import re
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from bot.errors import UsageError

ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
RANGES = "minute 0-59, hour 0-23, day of month 1-31, month 1-12, weekday 0-7"
_NUMERIC = r"[\d*/,-]+"
_FIELD = r"(?i)(?:[\d*/,?#-]|lw?|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+"


def leading_cron(text: str) -> tuple[str, str] | None:
    """The expression that the text begins with, and the rest."""
    words = text.split(maxsplit=5)
    if words and words[0].startswith("@"):
        if words[0].lower() not in ALIASES:
            raise UsageError(f"Cron has no {words[0]} here. It has {', '.join(ALIASES)}.")
        return ALIASES[words[0].lower()], text[len(words[0]) :]
    if not re.match(rf"(?!\d{{4}}-|\d+/\d+/){_NUMERIC}(?:\s+{_NUMERIC}(?:\s|$)|   |$)", text):
        return None
    # Where Slack took a pair of asterisks for bold, the spaces round them are still there.
    for fields in (words, text.split(" ", 5)):
        if len(fields) >= 5 and all(re.fullmatch(_FIELD, field or "*") for field in fields[:5]):
            rest = "".join(fields[5:])
            if re.match(r"(?:[*?]\S*|[\d,/-]+$)(?:\s|$)", rest) and not re.match(r"\*\w", rest):
                break
            return checked(["*" + field if field[:1] in ("", "/") else field for field in fields[:5]]), rest
    raise UsageError(f"Cron has five fields: {RANGES}. In Slack, put it in backticks, or its asterisks may be lost.")


def checked(fields: list[str]) -> str:
    minute, hour, day, month, weekday = ("*" if field in ("?", "*/1") else field.lower() for field in fields)
    if "*" not in (day, weekday):  # either one is enough, which cronsim would not grant to "*/2"
        day, weekday = day.replace("*", "1-31"), weekday.replace("*", "0-6")
    weekday = re.sub(r"(?<!sun)(?<!0)-(?:sun|0)\b", "-7", weekday)
    cron = " ".join((minute, "*" if hour == "0-23" else hour, day, month, weekday))
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        typed = " ".join(fields)
        if isinstance(error, StopIteration) or ("day-of-month" in str(error) and re.fullmatch("3[01](.31)?", day)):
            raise UsageError(f"{typed} never fires: that month has no such day.") from None
        raise UsageError(f"{error} in {typed}. The fields are {RANGES}, and a range runs upwards.") from None
    return cron
