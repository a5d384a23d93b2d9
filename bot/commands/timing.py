"""Telling WHEN from TEXT."""

import re

from bot import values
from bot.errors import UsageError
from bot.loops.expiry import LIFETIME
from bot.loops.timed.closing import FASTEST
from bot.schedule import Schedule, parse_when, split_when
from bot.schedule.phrases import DAY, MONTH
from bot.schedule.zones import leading_zone, zone_named

_UNIT = r"minute|hour|day|week|half(?: an)? hour"
_EVERY = rf"(?:every|each) (?:{values.DURATION}|{_UNIT})"
_LEADING = re.compile(rf"(?is)[`\"“]?(?P<every>{_EVERY}|{values.DURATION}|hourly|daily)[`\"”]?(?<! )(?:[\s,:]+|$)")
_TRAILING = re.compile(rf"(?i)(?:^|[\s,])(?P<every>{_EVERY})[.!]?$")
_QUOTED = re.compile(r"(?s)(?:```|[`\"“„'‘])(?P<when>.+?)(?:```|[`\"”“'’])(?P<rest>(?:[\s,:].*)?)")
_CLOCK_TIME = rf"(?i)(?:at \d|(?:every|each) (?:{DAY}|week ?day|weekend|morning|evening|night)|week ?days at \d)"

# After a mention with no slash, "loop over the files" and "schedule a meeting" are requests.
LOOP_SHAPE = (
    rf"(?is:[`\"“]?(?:{_EVERY}|{values.DURATION}|hourly|daily|watch https?:).*|"
    rf"(?!over|through|in\b).*\s{_EVERY}[.!]?)"
)
SCHEDULE_SHAPE = (
    r"(?is:[`\"“'‘]?(?:[\d*@]|cron_tz=|tz=|(?:at|in) \d|(?:on |next |this )?"
    rf"(?:every|each|daily|hourly|weekly|monthly|week ?days?|weekends?|today|tonight|tomorrow"
    rf"|{DAY}|{MONTH} \d+|the \d+\w*)"
    r"\b(?!['’])).*)"
)


def loop_timing(text: str, zone: str) -> tuple[Schedule, str]:
    """The interval stands first or last. With none, the loop paces itself."""
    if found := _LEADING.match(text):
        rest = text[found.end() :]
    elif found := _TRAILING.search(text):
        rest = text[: found.start()].rstrip(" ,")
    else:
        rest = text
        if typed := re.match(r"(?i)(?:every )?(?:[-−]\d[\d.]*[a-z]*|\d[\d.]*[a-z]{0,2})(?= |$)", text):
            values.duration(typed[0], "An interval")  # it is none, and this says why
    if re.match(_CLOCK_TIME, rest) or re.match(r"[\d*/,-]+ [\d*/,-]+ ", rest):
        raise UsageError("/loop takes an interval. For set times, use /schedule, as in `/schedule weekdays at 9 TEXT`.")
    every = values.interval(found["every"]) if found else FASTEST
    if every >= LIFETIME:
        raise UsageError("A /loop expires after 7 days, so it would never run. Use /schedule for that.")
    return Schedule(every=every, zone=zone_named(zone), paced=not found), rest.strip()


def schedule_timing(text: str, zone: str, now: float) -> tuple[Schedule, str]:
    """WHEN stands first: bare, in quotes or in backticks."""
    if not (quoted := _QUOTED.fullmatch(text)):
        return split_when(text, zone, now)
    rest = quoted["rest"].lstrip(" ,:\n")
    zone, rest = leading_zone(rest) or (zone, rest)
    return parse_when(quoted["when"], zone, now), rest.lstrip(" ,:\n")
