"""The progress gate: is the run stalled now, judged from outcomes alone?"""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.gates.outcomes import Event, Restart, Round, Step


@dataclass(frozen=True)
class Stall:
    reason: str
    final: bool


def find_stall(history: Sequence[Event]) -> Stall | None:
    start, final = 0, False
    for index, event in enumerate(history):
        if isinstance(event, Restart):
            start, final = index + 1, event.why == "stall"
    recent = history[start:]
    if not recent:
        return None
    last, limit = recent[-1], 2 if final else 3
    if isinstance(last, Round):
        rounds = [event for event in recent if isinstance(event, Round)]
        if len(rounds) >= limit and all(_rank(later) <= _rank(rounds[-limit]) for later in rounds[-limit:]):
            return Stall(f"{limit} rounds brought the check no closer to passing", final)
    elif isinstance(last, Step) and not last.waits:
        steps = [event for event in recent if isinstance(event, Step)]
        if last.failure and sum((s.failure, s.distance) == (last.failure, last.distance) for s in steps) > limit:
            return Stall("the same failure kept coming back", final)
        if len(steps) > limit and all(step == last for step in steps[-limit - 1 :]):
            return Stall("the same call was repeated with the same result", final)
    return None


def best_round(rounds: Sequence[Round]) -> int:
    ranks = [_rank(round_) for round_ in rounds]
    return len(ranks) - 1 if len(set(ranks)) == 1 else ranks.index(max(ranks))


def _rank(round_: Round) -> tuple[float, ...]:
    score = float("-inf") if round_.score is None else round_.score
    return (score, round_.passed, -round_.failing_count, *(-part for part in round_.distance))
