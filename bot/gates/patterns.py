"""The ways of being stuck inside a round. Each is shown the steps in order, then asked for a reason to stop."""

from collections import deque

from bot.gates.outcomes import Step
from bot.gates.symptoms import Failure
from bot.gates.trends import Trend


class FruitlessEdits:
    """Edits, however varied, that end in a failure seen before and no nearer to passing."""

    def __init__(self) -> None:
        self.written: tuple[float, ...] = ()  # The numbers in the latest edits.
        self._untried_edit = False
        self._tries: list[str] = []
        self._trends: dict[str, Trend] = {}
        self._before_restart: set[str] = set()
        self._ever_passed: dict[str, bool] = {}  # Of the commands that have failed.
        self._failed_since_edit: set[str] = set()

    def improves(self, step: Step) -> bool:
        """Notes a step, and says whether it brought a known failure nearer to passing."""
        if step.edited:
            self.written = (self.written if self._untried_edit else ()) + step.written
            self._untried_edit = True
            self._failed_since_edit.clear()
        if step.failure:
            self._ever_passed.setdefault(step.action, False)
            self._failed_since_edit.add(step.action)
            return self._note_failure(step.failure)
        # Passing for the first time is a gain. Passing with no edit means the failure was a server still starting.
        if self._ever_passed.get(step.action) is False or step.action in self._failed_since_edit:
            self._ever_passed[step.action] = True
            self._tries.clear()
        return False

    def clear(self) -> None:
        self._tries.clear()
        self._before_restart.clear()

    def restart(self) -> None:
        self._before_restart = set(self._trends)
        self._untried_edit = True  # Going back to the best patch is an edit too.

    def judge(self, tries: int, retries: int) -> str | None:
        count, failures = len(self._tries), set(self._tries)
        if count >= retries and failures <= self._before_restart:
            return "a fresh start ran into the same failure again"
        if count < tries:
            return None
        if len(failures) == 1:
            return f"the same failure came back after each of {count} more edits"
        return f"the last {count} edits only traded one earlier failure for another"

    def _note_failure(self, failure: Failure) -> bool:
        is_try, self._untried_edit = self._untried_edit, False
        trend = self._trends.get(failure.shape)
        if trend is None:
            self._trends[failure.shape] = Trend(failure)
            self._tries.clear()
            return False
        if is_try:
            self._tries.append(failure.shape)
        return trend.improves(failure, self.written)


class UndoneEdits:
    """Edits that bring back an earlier tree, with nothing learned on the way."""

    def __init__(self) -> None:
        self._outputs = {""}
        self._trees: set[str] = set()
        self._returns: list[str] = []
        self._returns_in_a_row = 0

    def note(self, step: Step) -> None:
        # A scratch script or a debugging line that told the agent something was worth undoing.
        if step.output not in self._outputs:
            self._outputs.add(step.output)
            self.clear()
        if step.tree is None:
            return
        if step.edited and step.tree in self._trees:
            self._returns.append(step.tree)
            self._returns_in_a_row += 1
        elif step.edited:
            self._returns_in_a_row = 0
        self._trees.add(step.tree)

    def clear(self) -> None:
        self._returns.clear()
        self._returns_in_a_row = 0

    def judge(self, returns: int) -> str | None:
        if self._returns_in_a_row >= returns:
            return f"the last {returns} edits went round in a cycle, each bringing back earlier code"
        if self._returns and self._returns.count(self._returns[-1]) >= returns:
            return f"edits were made and undone: the code came back to the same state {returns} times"
        return None


class RepeatedCalls:
    """Calls that give the result they gave before, or an error that was given before."""

    def __init__(self) -> None:
        self._position = 0
        self._last_seen: dict[tuple[str, str] | str, int] = {}
        self._repeats: list[Step] = []
        self._lap = 0

    def note(self, step: Step) -> None:
        self._position += 1
        call = (step.action, step.output)
        key = step.failure.shape if step.failure and not step.edited else call
        seen_at, self._last_seen[key] = self._last_seen.get(key), self._position
        if seen_at is None or step.waits:
            self.clear()
        else:
            self._repeats.append(step)
            self._lap = max(self._lap, self._position - seen_at)

    def clear(self) -> None:
        self._repeats.clear()
        self._lap = 0

    def judge(self, repeats: int) -> str | None:
        # Looking again at a few things from long ago is no cycle: that takes a whole lap.
        count = len(self._repeats)
        if count < max(repeats, self._lap):
            return None
        if all(step.failure for step in self._repeats):
            return f"the last {count} calls only repeated earlier errors"
        if self._lap == 1:
            return f"the same call was repeated {count} times with the same result"
        return f"the last {count} calls went round in a cycle, with nothing new in their results"


class FailingCalls:
    """Error after error, each perhaps new, from calls that neither try out an edit nor report on tests."""

    _WINDOW = 10

    def __init__(self) -> None:
        self._untried_edit = False
        self._failed: deque[bool] = deque(maxlen=self._WINDOW)

    def note(self, step: Step) -> None:
        # A search that finds nothing fails without a word, and is only reading.
        is_error = bool(step.failure and step.output and not step.failure.has_tally)
        self._failed.append(is_error and not (step.edited or step.waits or self._untried_edit))
        self._untried_edit = (step.edited or self._untried_edit) and not step.failure

    def clear(self) -> None:
        self._failed.clear()

    def judge(self, errors: int) -> str | None:
        count = sum(self._failed)
        return f"{count} of the last {len(self._failed)} calls ended in errors" if count >= errors else None
