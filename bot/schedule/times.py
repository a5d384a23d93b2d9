"""A schedule and the moments at which it fires."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim
from pydantic import BaseModel

from bot.values import in_words


class Schedule(BaseModel):
    """Exactly one of an interval, a cron expression and a single moment."""

    every: int | None = None  # seconds
    cron: str | None = None
    once: float | None = None
    zone: str = "UTC"
    paced: bool = False  # the interval follows what the ticks find


def next_after(schedule: Schedule, moment: float, anchor: float) -> float | None:
    """The first time later than `moment`. An interval counts from `anchor`."""
    if schedule.every:
        # Half a millisecond keeps rounding from giving the same time twice.
        return anchor + ((moment - anchor + 0.0005) // schedule.every + 1) * schedule.every
    if schedule.cron:
        return _next_of_cron(schedule.cron, ZoneInfo(schedule.zone), moment)
    return schedule.once if schedule.once is not None and schedule.once > moment else None


def upcoming(schedule: Schedule, moment: float) -> Iterator[float]:
    anchor = moment
    while (following := next_after(schedule, moment, anchor)) is not None:
        yield (moment := following)


def describe(schedule: Schedule) -> str:
    if schedule.every:
        return f"every {in_words(schedule.every)}" + (" for now, at its own pace" if schedule.paced else "")
    if schedule.cron:
        words = CronSim(schedule.cron, datetime.now(ZoneInfo("UTC"))).explain()
        return f"{words[0].lower()}{words[1:]} ({schedule.zone})"
    return f"once, on {local(schedule.once or 0, schedule.zone)} ({schedule.zone})"


def local(moment: float, zone: str) -> str:
    wall = datetime.fromtimestamp(moment, ZoneInfo(zone))
    return f"{wall:%a} {wall.day} {wall:%b %Y %H:%M}"


def first_instant(wall: datetime, zone: ZoneInfo) -> float:
    """A time that the clocks show twice is its first showing; one that they skip is the moment after the gap."""
    while not (instants := _instants(wall, zone)):
        wall += timedelta(minutes=1)
    return instants[0]


def _instants(wall: datetime, zone: ZoneInfo) -> list[float]:
    early, late = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return [] if early > late else sorted({early, late})


def _next_of_cron(cron: str, zone: ZoneInfo, moment: float) -> float | None:
    """Cron is matched against the wall clock alone, so that both clock changes are dealt with here."""
    wall = datetime.fromtimestamp(moment, zone).replace(tzinfo=None, fold=0)
    if not cron.split()[1].startswith("*"):
        return next((at for match in CronSim(cron, wall) if (at := first_instant(match, zone)) > moment), None)
    # A wildcard hour fires in both showings of a repeated hour, so an earlier wall time may be yet to come.
    showings, found = _instants(wall, zone), list[float]()
    for match in CronSim(cron, wall - timedelta(seconds=showings[-1] - showings[0])):
        instants = _instants(match, zone)
        found += [at for at in instants if at > moment]
        if instants and instants[0] > moment:
            break
    return min(found, default=None)
