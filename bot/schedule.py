"""When a loop ticks."""

from pydantic import BaseModel


class Schedule(BaseModel):
    """Exactly one of an interval, a cron expression and a single moment."""

    every: int | None = None  # seconds
    cron: str | None = None
    once: float | None = None
    zone: str = "UTC"
