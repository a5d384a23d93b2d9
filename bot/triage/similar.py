"""Finds the earlier reports most like a new one. It only proposes: a model decides what is a duplicate."""

import heapq
import math
from array import array
from collections import Counter

from bot.triage.terms import words

LONGEST = 4000  # characters that are read of a text
TITLE_REPEATS = 3
# Duplicates come in bursts. A match 100 reports back counts 76% of one just now, and 25,000 back 34%.
FADING = 0.15
FRESH = 20
# A look-up reads its rarest terms first, so what this bound leaves out is the commonest, which say the least.
MOST_POSTINGS = 100_000


class Index:
    """TF-IDF cosine. Only the query is weighed by rarity, so nothing stored goes stale. Add the oldest report first."""

    def __init__(self) -> None:
        self._ids = array("q")
        self._postings: dict[str, array[int]] = {}  # each is a report's place, then a byte for the term's weight

    def add(self, id: int, title: str, text: str) -> None:
        weights = _weights(title, text)
        length = math.hypot(*weights.values())
        for term, weight in weights.items():
            self._postings.setdefault(term, array("I")).append(len(self._ids) << 8 | round(255 * weight / length))
        self._ids.append(id)

    def search(self, title: str, text: str, limit: int = 5) -> list[int]:
        """The ids of the most similar reports, best first. Those that share no term are left out."""
        size, scores = len(self._ids), self._scores(_weights(title, text))
        faded = [score and score * (FRESH + size - place) ** -FADING for place, score in enumerate(scores)]
        return [self._ids[place] for place in heapq.nlargest(limit, range(size), faded.__getitem__) if faded[place]]

    def _scores(self, query: dict[str, float]) -> list[float]:
        known = [(self._postings[term], weight) for term, weight in query.items() if term in self._postings]
        scores, read = [0.0] * len(self._ids), 0
        for postings, weight in sorted(known, key=lambda pair: len(pair[0])):
            weight *= math.log(1 + len(self._ids) / len(postings)) ** 2
            for posting in postings:
                scores[posting >> 8] += weight * (posting & 255)
            if (read := read + len(postings)) > MOST_POSTINGS:
                break
        return scores


def _weights(title: str, text: str) -> dict[str, float]:
    counts = Counter([*words(title[:LONGEST])] * TITLE_REPEATS + [*words(text[:LONGEST])])
    return {term: 1 + math.log(count) for term, count in counts.items()}
