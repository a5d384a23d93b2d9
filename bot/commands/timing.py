"""Telling WHEN from TEXT."""

import re

from bot import values
from bot.errors import UsageError
from bot.routines.expiry import LIFETIME
from bot.schedule import Schedule, parse_when, split_when
from bot.schedule.phrases import DAY, MONTH, WORKDAY, refuse_more_schedule, without_separator
from bot.schedule.spans import EVERY, SPAN, UNIT, seconds_in
from bot.schedule.zones import leading_zone, zone_named
from bot.timed.closing import FASTEST

_EVERY = rf"{EVERY} (?:{SPAN}|{UNIT})"
_FIRST = rf"{_EVERY}|(?=\d){SPAN}|hourly|daily|weekly"
_LEADING = re.compile(rf"(?i)[`\"“*_]?(?P<every>{_FIRST})[`\"”*_]?(?<! )(?=[\s,:]|$)")
_TRAILING = re.compile(rf"(?i)(?:^|(?<!\bthe)[\s,])\(?(?P<every>{_EVERY}|hourly|daily|weekly)\)?(?:,? ?please)?[.!?]?$")
# "every minute detail" and "every day's log" are no intervals.
_INSIDE = re.compile(rf"(?i)\b{EVERY} (?:{SPAN}(?<! )(?![\w'’])|{UNIT}(?=,| (?:and|until|whether|if|to|for)\b))")
_QUOTATION = re.compile(r"(?s)```.*?```|`.*?`|[\"“][^\"“”]*[\"”]")
_QUOTED = re.compile(r"(?s)(?:```|[`\"“„'‘])(?P<when>.+?)(?:```|[`\"”“'’])(?P<rest>(?:[\s,:].*)?)")
_DAYS = rf"(?:{DAY}|(?:{WORKDAY}|weekend)s?)"
_EVERY_DAY = rf"\b{EVERY} (?:{_DAYS}|morning|evening|night|day at \d+)(?![\w'’])"
_CLOCK_TIME = rf"(?i)at \d|{_EVERY_DAY}|(?:on )?(?:{_DAYS}|tomorrow|today) at \d|nightly\b|[\d*/,-]+ [\d*/,-]+ "
_MANAGEMENT = (
    r"(?i)(?:stop|cancel)\b|(?:help|\?|pause|resume|renew|run|delete|remove|end|kill|off)(?: (?:all|it|L?\d+))?\W*$"
)
_SET_TIMES = "/loop takes an interval. For set times, use /schedule, as in `/schedule weekdays at 9 TEXT`."

# After a mention with no slash, "loop over the files" and "schedule a meeting" are requests.
LOOP_SHAPE = (
    rf"(?is:[`\"“]?(?:{_FIRST}|watch \S+/pull/).*|"
    rf"(?!over|through|in\b).*\s{_EVERY}[.!]?)"
)
SCHEDULE_SHAPE = (
    r"(?is:[`\"“'‘]?(?:[\d*@]|cron_tz=|tz=|(?:at|in) \d|(?:on |next |this )?"
    rf"(?:every|each|daily|hourly|nightly|weekly|monthly|{WORKDAY}s?|weekends?|today|tonight|tomorrow"
    rf"|{DAY}|{MONTH} \d+|the \d+\w*)"
    r"\b(?!['’])).*)"
)


def loop_timing(text: str, zone: str) -> tuple[Schedule, str]:
    """With no interval, the loop paces itself."""
    words, rest = _interval_in(text)
    if re.match(_CLOCK_TIME, rest):
        raise UsageError(_SET_TIMES)
    if not words and re.match(_MANAGEMENT, text):
        raise UsageError(
            "That is no task. `/loop` lists loops, `/loop stop L1` ends one, and `/loopbot help` has more."
        )
    every = seconds_in(words, "An interval") if words else FASTEST
    if every >= LIFETIME:
        raise UsageError("A /loop expires after 7 days, so it would never run. Use /schedule for that.")
    return Schedule(every=every, zone=zone_named(zone), paced=not words), without_separator(rest)


def schedule_timing(text: str, zone: str, now: float) -> tuple[Schedule, str]:
    """WHEN stands first: bare, in quotes or in backticks."""
    if not (quoted := _QUOTED.fullmatch(text)):
        return split_when(text, zone, now)
    rest = quoted["rest"].lstrip(" ,\n")
    zone, rest = leading_zone(rest) or (zone, rest)
    return parse_when(quoted["when"], zone, now), without_separator(rest)


def _interval_in(text: str) -> tuple[str | None, str]:
    """The interval, and the text. One that stands in the middle stays there, since the sentence needs it."""
    if found := _LEADING.match(text):
        rest = text[found.end() :].lstrip(" ,\n")
        if not re.match(_CLOCK_TIME, rest):
            refuse_more_schedule(rest)
        return found["every"], rest
    if found := _TRAILING.search(text):
        return found["every"], text[: found.start()].rstrip(" ,\n")
    if typed := re.match(r"(?i)(?:every )?(?:[-−]\d[\d.]*[a-z]*|\d[\d.,]*[a-z]{0,2})(?= |$)", text):
        values.duration(typed[0], "An interval")  # it is none, and this says why
    unquoted = _QUOTATION.sub("…", text)
    if re.search(_EVERY_DAY, unquoted, re.IGNORECASE):
        raise UsageError(_SET_TIMES)
    inside = list(_INSIDE.finditer(unquoted))
    if len(inside) > 1 or re.search(rf"(?i)\b(?:twice|times) (?:an?|per) {UNIT}\b|\bevery \d+$", unquoted):
        raise UsageError("I cannot tell how often from that. Put the interval first, as in `/loop 15m TEXT`.")
    if inside:
        refuse_more_schedule(unquoted[inside[0].end() :].lstrip(" ,"))
    return inside[0][0] if inside else None, text
