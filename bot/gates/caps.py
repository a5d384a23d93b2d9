"""The caps of one run. Dollars and model calls are reserved by the ledger; rounds and time are decided here."""

from collections.abc import Collection
from typing import Self

from pydantic import BaseModel

from bot.config import Caps
from bot.skills.format import Terms
from bot.text import counted


class RunCaps(BaseModel):
    rounds: int
    model_calls: int
    usd: float
    minutes: float

    @classmethod
    def of(cls, caps: Caps, *, rounds: int | None = None, usd: float | None = None) -> Self:
        return cls(
            rounds=rounds or caps.rounds, model_calls=caps.model_calls, usd=usd or caps.run_usd, minutes=caps.minutes
        )

    def under(self, skills: Collection[Terms]) -> Self:
        """A skill can lower a cap, and never raise one."""
        rounds = min([self.rounds, *(terms.rounds for terms in skills if terms.rounds)])
        usd = min([self.usd, *(terms.budget for terms in skills if terms.budget)])
        return self.model_copy(update={"rounds": rounds, "usd": usd})

    def out_of_rounds(self, rounds: int) -> str | None:
        return f"The run reached its cap of {counted(self.rounds, 'round')}." if rounds >= self.rounds else None

    def seconds_left(self, seconds: float) -> float:
        return self.minutes * 60 - seconds

    @property
    def out_of_time(self) -> str:
        return f"The run reached its cap of {self.minutes:g} minutes."
