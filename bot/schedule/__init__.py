"""When a loop ticks: reading a schedule, finding its times, and putting it into words."""

from bot.schedule.times import Schedule, describe, next_after, upcoming
from bot.schedule.words import parse_when, split_when

__all__ = ["Schedule", "describe", "next_after", "parse_when", "split_when", "upcoming"]
