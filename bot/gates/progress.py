"""The progress gate: is the run stalled now, judged from outcomes alone? The rules are in docs/progress.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bot.gates.outcomes import Event, Round, Step
from bot.gates.patterns import FailingCalls, FruitlessEdits, RepeatedCalls, UndoneEdits
from bot.gates.trends import RoundTrend

# Older steps are forgotten, which bounds the cost of a verdict. Rounds and restarts are not.
_STEPS_REMEMBERED = 60


@dataclass(frozen=True)
class Thresholds:
    """How much evidence makes a stall."""

    repeats: int = 4  # Calls in a row that only repeat an earlier call or error.
    errors: int = 6  # Errors of any kind among the last ten calls.
    tries: int = 4  # Edits that end in a known failure.
    retries: int = 2  # The same after a restart, for failures known from before it.
    returns: int = 3  # Edits that bring back an earlier tree.
    rounds: int = 2  # Rounds in a row that gain nothing.


DEFAULTS = Thresholds()


@dataclass(frozen=True)
class Stall:
    reason: str
    final: bool


def find_stall(history: Sequence[Event], thresholds: Thresholds = DEFAULTS) -> Stall | None:
    """Judges the run as of its last event. A final stall is the second since a person last spoke."""
    if not history or history[-1].kind == "restart":
        return None
    watch = _Watch()
    old = [event for event in history[:-_STEPS_REMEMBERED] if event.kind != "step"]
    for event in (*old, *history[-_STEPS_REMEMBERED:]):
        if event.kind == "step":
            watch.step(event)
        elif event.kind == "round":
            watch.round(event)
        elif event.why == "stall":
            watch.restart()
        else:
            watch = _Watch()
    if history[-1].kind == "round":
        reason = watch.rounds.judge(thresholds.rounds)
    else:
        reason = (
            watch.fruitless.judge(thresholds.tries, thresholds.retries)
            or watch.undone.judge(thresholds.returns)
            or watch.repeated.judge(thresholds.repeats)
            or watch.failing.judge(thresholds.errors)
        )
    return Stall(reason, final=watch.restarted) if reason else None


def best_round(rounds: Sequence[Round]) -> int:
    """The earliest of the best. With no score or count to go by, the latest, which holds the most work."""
    ranks = [round_.rank for round_ in rounds]
    best = max(ranks)
    return ranks.index(best) if max(best) > -math.inf else len(ranks) - 1


class _Watch:
    """Shows each event to the patterns. Progress that one of them sees clears the evidence of all."""

    def __init__(self) -> None:
        self.restarted = False
        self.rounds = RoundTrend()
        self.fruitless, self.undone = FruitlessEdits(), UndoneEdits()
        self.repeated, self.failing = RepeatedCalls(), FailingCalls()

    def step(self, step: Step) -> None:
        self.undone.note(step)
        self.repeated.note(step)
        self.failing.note(step)
        if self.fruitless.improves(step):
            self._clear()

    def round(self, round_: Round) -> None:
        if self.rounds.improves(round_, self.fruitless.written):
            self._clear()

    def restart(self) -> None:
        self.restarted = True
        self._clear()
        self.fruitless.restart()
        # The fresh conversation has to read again what the old one read.
        self.repeated = RepeatedCalls()

    def _clear(self) -> None:
        self.fruitless.clear()
        self.undone.clear()
        self.repeated.clear()
        self.failing.clear()
