"""Is an outcome nearer to passing than the ones before it?"""

from collections.abc import Collection, Sequence

from bot.gates.outcomes import Round
from bot.gates.symptoms import Failure


class Trend:
    """The sightings of one failure, which differ only in their numbers."""

    def __init__(self, first: Failure) -> None:
        self._last = first
        self._tallies = {first.tally}
        self._gap = _gap(first)
        self._directions: dict[int, int] = {}

    def improves(self, failure: Failure, written: Collection[float]) -> bool:
        """Notes a sighting. A number that the last edits `written` hold is a guess echoed back, not a result."""
        last, self._last = self._last, failure
        if failure.tally != last.tally:
            unseen = failure.tally not in self._tallies
            self._tallies.add(failure.tally)
            return unseen and failure.tally > last.tally
        if failure.compared and last.compared and failure.compared[1] == last.compared[1]:
            best, self._gap = self._gap, min(self._gap, _gap(failure))
            return self._gap < best and failure.compared[0] not in written
        self._gap = _gap(failure)
        return failure.numbers != last.numbers and self._moves_one_way(last, failure, written)

    def _moves_one_way(self, last: Failure, failure: Failure, written: Collection[float]) -> bool:
        """A number of unknown meaning is taken for a metric until it turns round."""
        moved = False
        for place, (before, now) in enumerate(zip(last.numbers, failure.numbers, strict=False)):
            if now == before:
                continue
            direction = 1 if now > before else -1
            if self._directions.setdefault(place, direction) != direction:
                self._directions[place] = 0
            elif now not in written:
                moved = True
        return moved


class RoundTrend:
    """Counts the rounds since the harness's check last got anywhere."""

    def __init__(self) -> None:
        self._rounds: list[Round] = []
        self._idle = 0
        self._gained_at = 0
        self._seen: dict[tuple[str, str], tuple[int, Trend]] = {}

    def improves(self, round_: Round, written: Collection[float]) -> bool:
        now, key = len(self._rounds), (round_.failing, round_.failure.shape)
        first_at, trend = self._seen.setdefault(key, (now, Trend(round_.failure)))
        nearer = trend.improves(round_.failure, written)
        comparable = now > 0 and _is_comparable(round_, self._rounds)
        gained = now > 0 and (_ranks_higher(round_, self._rounds) or (nearer and comparable))
        self._rounds.append(round_)
        if gained or now == 0:
            self._gained_at, self._idle = now, 0
        elif first_at < now:
            # Back at an earlier failure: the rounds in between led nowhere, however new they looked.
            self._idle = max(self._idle + 1, now - max(first_at, self._gained_at))
        else:
            self._idle = 0 if comparable else self._idle + 1
        return gained

    def judge(self, rounds: int) -> str | None:
        if self._idle < rounds:
            return None
        *earlier, last = self._rounds
        if last.tree == earlier[-1].tree:
            pattern = "the agent ended its turn without changing anything"
        elif any(last.tree == other.tree for other in earlier):
            pattern = "the code went back to an earlier state"
        elif last.failing != earlier[-1].failing:
            pattern = "the edits only changed which tests fail"
        else:
            pattern = "different edits did no better"
        return f"the check got no closer to passing in {self._idle} rounds: {pattern}"


def _gap(failure: Failure) -> float:
    return abs(failure.compared[0] - failure.compared[1]) if failure.compared else 0


def _ranks_higher(round_: Round, earlier: Sequence[Round]) -> bool:
    """The best so far, or at the best score a step not yet taken on the way back from a setback."""
    ranks = [other.rank for other in earlier]
    return round_.rank > ranks[-1] and round_.rank[0] >= max(ranks)[0] and round_.rank not in ranks


def _is_comparable(round_: Round, earlier: Sequence[Round]) -> bool:
    """New code with the same score and failing tests as before: only the failure's text can tell them apart."""
    last = earlier[-1]
    same_standing = round_.failing == last.failing and round_.rank[:2] == last.rank[:2]
    return same_standing and all(round_.tree != other.tree for other in earlier)
