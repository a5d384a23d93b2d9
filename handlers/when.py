"""`loopbot when`."""

import time
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import click
from tzlocal import get_localzone_name

from bot.errors import UsageError
from bot.schedule import parse_when, upcoming
from bot.schedule.times import first_instant
from bot.schedule.zones import zone_named


def when(words: tuple[str, ...], tz: str | None, after: str | None, count: int) -> int:
    text, zone = " ".join(words), zone_named(tz) if tz else _zone_here()
    start = _moment(after, zone) if after else int(time.time())
    schedule = parse_when(text, zone, start)
    for moment in islice(upcoming(schedule, start), count):
        click.echo(datetime.fromtimestamp(moment, ZoneInfo(schedule.zone)).isoformat(timespec="seconds"))
    return 0


def _zone_here() -> str:
    try:
        return zone_named(get_localzone_name() or "UTC")
    except (LookupError, ValueError, UsageError):
        raise UsageError("This machine's time zone has no name that I know. Give one: --tz Europe/Berlin.") from None


def _moment(text: str, zone: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if not moment or not 1970 <= moment.year < 9000:
        raise UsageError(f"--after takes a moment such as 2027-03-14T09:00 or 2027-03-14T09:00-05:00, not {text}.")
    return moment.timestamp() if moment.tzinfo else first_instant(moment, ZoneInfo(zone))
