"""From what a person typed to a schedule."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot import values
from bot.errors import UsageError
from bot.schedule.cron import checked, leading_cron
from bot.schedule.phrases import (
    DAY,
    DAYS,
    MONTH,
    MONTHS,
    ORDINALS,
    THROUGH,
    WORKDAY,
    leading_phrases,
    without_separator,
)
from bot.schedule.spans import seconds_in
from bot.schedule.times import Schedule, first_instant, local
from bot.schedule.zones import leading_zone, zone_named

CENTURY = 36_525 * values.DAY
EXAMPLES = 'For example: "weekdays at 9", "tomorrow 15:00", "every 2 hours" or "30 9 * * 1-5".'


def parse_when(text: str, zone: str, now: float) -> Schedule:
    """A zone that the text names wins over `zone`."""
    schedule, rest = split_when(" ".join(text.split()), zone, now)
    if rest:
        raise UsageError(f'I do not understand "{rest}" as part of a schedule or as a time zone. {EXAMPLES}')
    return schedule


def split_when(text: str, zone: str, now: float) -> tuple[Schedule, str]:
    """The schedule that the text begins with, and what follows it."""
    try:
        schedule, rest = _split(text.strip(), zone, now)
    except UsageError as error:
        raise UsageError(f"{error} {EXAMPLES}") from None
    return schedule, without_separator(rest)


def _split(text: str, zone: str, now: float) -> tuple[Schedule, str]:
    if re.match(r"(?i)(?:cron_)?tz=", text) and (named := leading_zone(text)):
        zone, text = named[0], named[1].lstrip()
    if cron := leading_cron(text):
        zone, rest = leading_zone(cron[1].lstrip()) or (zone_named(zone), cron[1])
        return Schedule(cron=cron[0], zone=zone), rest
    phrases = leading_phrases(text)
    if not phrases.said:
        raise UsageError(f'"{" ".join(text.split()[:5])}" does not say clearly when. The time comes first.')
    schedule = _assemble(phrases.said, phrases.zone or zone_named(zone), now)
    if schedule.once is not None and not 0 < schedule.once < now + CENTURY:
        raise UsageError("That year is too far from this one.")
    if schedule.once is not None and schedule.once <= now:
        raise UsageError(f"{local(schedule.once, schedule.zone)} ({schedule.zone}) is in the past.")
    return schedule, phrases.rest


def _assemble(said: dict[str, str], zone: str, now: float) -> Schedule:
    if "interval" in said:
        return _interval(said, zone)
    if re.fullmatch(rf"(?:on )?{DAY}", said.get("days", "")) and "date" in said:
        return _on_weekday(said, zone, now)
    if len(said.keys() & {"stamp", "delay", "days", "monthly", "date"}) > 1 or {"delay", "time"} <= said.keys():
        raise _unclear(said)
    if "delay" in said:
        return Schedule(once=now + seconds_in(re.sub("^in |from now$", "", said["delay"]), "A delay"), zone=zone)
    if "stamp" in said:
        return Schedule(once=_stamp(said["stamp"], zone), zone=zone)
    if "time" not in said:
        if re.search(rf"{MONTH}|\d-", said.get("date", "")):
            _named_date(said["date"], 2000)  # a day that does not exist is the likelier mistake
        raise UsageError(f'"{" ".join(said.values())}" does not say at what time of day.')
    times = _times(said)
    if days := _cron_days(said):
        if len({at.minute for at in times}) * len({at.hour for at in times}) != len(times):
            raise UsageError("Several times in one schedule must share their minutes. Make a schedule for each.")
        minutes, hours = (_listed({getattr(at, part) for at in times}) for part in ("minute", "hour"))
        return Schedule(cron=checked([minutes, hours, *days.split()]), zone=zone)
    if not (day := said.get("date") or said.get("days")) or len(times) > 1:
        raise UsageError(f'"{said["time"]}" could mean once or every day. Say which.')
    wall = datetime.fromtimestamp(now, ZoneInfo(zone)).replace(tzinfo=None)
    moment = datetime.combine(_date(day, wall, times[0]), times[0])
    return Schedule(once=first_instant(moment, ZoneInfo(zone)), zone=zone)


def _on_weekday(said: dict[str, str], zone: str, now: float) -> Schedule:
    """A date with its weekday, which must agree."""
    schedule = _assemble({kind: words for kind, words in said.items() if kind != "days"}, zone, now)
    if schedule.once is None:
        raise _unclear(said)
    if (found := local(schedule.once, zone))[:3].lower() != DAYS[int(_weekdays(said["days"]))]:
        raise UsageError(f"The weekday and the date disagree: that is {found}.")
    return schedule


def _unclear(said: dict[str, str]) -> UsageError:
    return UsageError(f'"{" ".join(said.values())}" can be read in more than one way.')


def _interval(said: dict[str, str], zone: str) -> Schedule:
    seconds = seconds_in(said["interval"], "An interval")
    if said.keys() == {"interval"} and said["interval"] != "hourly":
        return Schedule(every=seconds, zone=zone)
    if (
        said.keys() - {"interval", "days"}
        or seconds % 60
        or (3600 % seconds and (seconds % 3600 or values.DAY % seconds))
    ):
        raise _unclear(said)
    times = [f"*/{seconds // 60}", "*"] if seconds < 3600 else ["0", f"*/{seconds // 3600}"]
    return Schedule(cron=checked([*times, "*", "*", _weekdays(said.get("days", ""))]), zone=zone)


def _stamp(words: str, zone: str) -> float:
    try:
        moment = datetime.fromisoformat(re.sub("^(?:on|at) ", "", words).upper())
        return moment.timestamp() if moment.tzinfo else first_instant(moment, ZoneInfo(zone))
    except (ValueError, OverflowError) as error:
        raise UsageError(f"There is no such moment as {words.upper()}: {error}.") from None


def _times(said: dict[str, str]) -> list[time]:
    words = re.sub("(?:12 )?midnight", "12:00am", re.sub("(?:12 )?(?:noon|midday)", "12:00pm", said["time"]))
    late = re.search("afternoon|evening|night", " ".join(said.get(kind, "") for kind in ("half", "date", "days")))
    times = set[time]()
    for found in re.finditer(r"(\d+)(?:[:.h](\d\d))?(?::\d\d)? ?(?:([ap])\.?m)?", words):
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if hour > 23 or minute > 59 or (half and not 1 <= hour <= 12):
            raise UsageError(f"There is no such time of day as {found[0].strip()}.")
        if late and not half and hour <= 12:
            if late[0] == "night" and not 6 <= hour < 12:
                raise _unclear(said)
            half = "p"
        times.add(time(hour % 12 + 12 * (half == "p") if half else hour, minute))
    return sorted(times)


def _cron_days(said: dict[str, str]) -> str | None:
    """Cron's last three fields, if the schedule repeats."""
    if monthly := said.get("monthly"):
        if nth := re.search(rf"(\w+) ({DAY})", monthly):
            return f"* * {_weekdays(nth[2])}" + ("L" if nth[1] == "last" else f"#{ORDINALS.index(nth[1]) + 1}")
        return (",".join(re.findall(r"\d+", monthly)) or ("L" if "last" in monthly else "1")) + " * *"
    if (day := said.get("date", "")).startswith(("every", "each")):
        yearly = _named_date(day, 2000)  # a leap year
        return f"{yearly.day} {yearly.month} *"
    days = said.get("days", "")
    if re.fullmatch(rf"(?:on |next |this )?{DAY}", days) and not days.endswith("days"):
        return None
    if days.startswith(("next", "this")):
        raise _unclear(said)
    return f"* * {_weekdays(days)}" if days or said.get("half", "").startswith(("every", "each")) else None


def _weekdays(words: str) -> str:
    if re.search(rf"{WORKDAY}|weekend", words):
        return "0,6" if "weekend" in words else "1-5"
    days = set[int]()
    for first, last in re.findall(rf"({DAY})(?:(?:{THROUGH})({DAY}))?", words):
        start = DAYS.index(first[:3])
        days |= {(start + step) % 7 for step in range((DAYS.index((last or first)[:3]) - start) % 7 + 1)}
    return _listed(days) or "*"


def _listed(numbers: set[int]) -> str:
    return ",".join(map(str, sorted(numbers)))


def _date(words: str, now: datetime, at: time) -> date:
    today = now.date()
    if words.startswith("to") or re.match(rf"this (?!{DAY})", words):
        return today + timedelta(days=words == "tomorrow" or (words.endswith("night") and at.hour < 6))
    if "/" in words:
        raise UsageError(f"In a date like {words.removeprefix('on ')} either number can be the month. Write its name.")
    if re.search(r"\d", words):
        found = _named_date(words, today.year)
        return found if found >= today else _named_date(words, today.year + 1)
    ahead = (int(_weekdays(words)) - today.isoweekday()) % 7
    if words.startswith("next") and 0 < ahead <= 7 - today.isoweekday():
        raise UsageError(f'"{words}" could be this week or the next. Give the date.')
    return today + timedelta(days=ahead or 7 * (words.startswith("next") or at <= now.time()))


def _named_date(words: str, year: int) -> date:
    numbers = re.findall(r"\d+", words)
    try:
        if month := re.search(MONTH, words):
            return date(int(numbers[1]) if numbers[1:] else year, MONTHS.index(month[0][:3]) + 1, int(numbers[0]))
        return date(*map(int, numbers))
    except ValueError:
        raise UsageError(f"There is no such date as {words.removeprefix('on ').title()}.") from None
