"""Who pays for a model call, and the caps that it must fit under."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

from bot.config import Caps
from bot.money import micro
from bot.store.database import Work
from bot.store.tables import Loop

T = TypeVar("T")


class Transact(Protocol):
    def __call__(self, work: Work[T], /) -> Awaitable[T]: ...


@dataclass(frozen=True)
class Limit:
    key: str  # of its Budget row
    cap: int
    name: str  # as in "the workspace's daily budget"
    setting: str | None  # None for a run's own cap, which no new day renews
    owner: str | None = None  # whom to tell; None is the operator
    kept: int = 0  # the part of the cap that this caller must leave for triage
    calls: int | None = None


@dataclass(frozen=True)
class Account:
    transact: Transact
    run_id: int | None = None
    run_cap: int = 0
    run_calls: int = 0
    loop_id: int | None = None
    loop_owner: str | None = None
    person: str | None = None
    parent: Limit | None = None  # a child run also spends its parent's budget

    @classmethod
    def of_loop(cls, transact: Transact, loop: Loop, *, personal: bool = False) -> Self:
        """What its owner asked for in their own words is `personal`, and counts against their budget too."""
        return cls(transact, loop_id=loop.id, loop_owner=loop.owner, person=loop.owner if personal else None)

    def limits(self, caps: Caps, day: str) -> list[Limit]:
        def kept(cap: float) -> int:
            return micro(cap * caps.triage_share) if self.run_id else 0

        found = [Limit(f"{day}/all", micro(caps.day_usd), "the daily budget", "day_usd", kept=kept(caps.day_usd))]
        if self.loop_id:
            key, name = f"{day}/loop/{self.loop_id}", f"the daily budget of loop L{self.loop_id}"
            found.append(Limit(key, micro(caps.loop_usd), name, "loop_usd", self.loop_owner, kept(caps.loop_usd)))
        if self.person:
            key, name = f"{day}/person/{self.person}", "the daily budget for one person"
            found.append(Limit(key, micro(caps.person_usd), name, "person_usd", self.person))
        if self.run_id:
            found.append(run_limit(self.run_id, self.run_cap, self.run_calls))
        return [*found, self.parent] if self.parent else found


def run_limit(run_id: int, cap: int, calls: int, name: str = "the run's budget") -> Limit:
    return Limit(f"run/{run_id}", cap, name, None, calls=calls)
