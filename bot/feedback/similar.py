"""Finds the earlier reports most like a new one. It only proposes: a model decides what is a duplicate."""

import heapq
import math
from array import array
from collections import Counter

from bot.feedback.similar_terms import words

TITLE_WEIGHT = 3
MAX_CHARACTERS = 4000
MAX_POSTINGS = 80_000


class Index:
    """TF-IDF cosine over an inverted index in memory. Add reports oldest first, each once."""

    def __init__(self) -> None:
        self._ids: list[int] = []
        self._postings: dict[str, array[int]] = {}

    def add(self, id: int, title: str, text: str) -> None:
        weights = _weights(title, text)
        length = math.hypot(*weights.values())
        for term, weight in weights.items():
            self._postings.setdefault(term, array("I")).append(len(self._ids) << 8 | round(255 * weight / length))
        self._ids.append(id)

    def search(self, title: str, text: str, limit: int = 5) -> list[int]:
        """The ids of the most similar reports, best first. Those that share no term are left out."""
        known = [(self._postings[t], weight) for t, weight in _weights(title, text).items() if t in self._postings]
        scores = [0.0] * len(self._ids)
        budget = MAX_POSTINGS
        for postings, weight in sorted(known, key=lambda pair: len(pair[0])):
            weight *= math.log(1 + len(self._ids) / len(postings)) ** 2
            for posting in postings:
                scores[posting >> 8] += weight * (posting & 255)
            if (budget := budget - len(postings)) < 0:
                break
        best = heapq.nlargest(limit, range(len(scores)), key=scores.__getitem__)
        return [self._ids[place] for place in best if scores[place]]


def _weights(title: str, text: str) -> dict[str, float]:
    counts = Counter(words(text[:MAX_CHARACTERS]))
    counts.update(list(words(title[:MAX_CHARACTERS])) * TITLE_WEIGHT)
    return {term: 1 + math.log(count) for term, count in counts.items()}
