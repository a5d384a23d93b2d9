"""The model's notes on a part or on other notes, and what code keeps of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel

from bot.digests.excerpts import Excerpt, Line, Source
from bot.text import headline, tagged

Topic = Literal["themes", "decisions", "questions"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
LONGEST_POINT = 160
MOST_SOURCES = 3


class Claim(BaseModel):
    text: str
    sources: list[int] = []


class Notes(BaseModel):
    themes: list[Claim] = []
    decisions: list[Claim] = []
    questions: list[Claim] = []


class PartNotes(Notes):
    asking: list[int] = []
    settled: list[int] = []


@dataclass(frozen=True)
class Point:
    topic: Topic
    text: str
    sources: Sequence[Source]  # never empty


def points_of_part(notes: Notes, excerpt: Excerpt) -> list[Point]:
    def sources(numbers: Sequence[int]) -> list[Source]:
        cited = excerpt.cited(numbers)
        return [line.source for line in cited] if any(line.new for line in cited) else []

    return _sourced(notes, sources)


def points_of_merge(notes: Notes, merged: Sequence[Point]) -> list[Point]:
    def sources(numbers: Sequence[int]) -> list[Source]:
        cited = [merged[number - 1] for number in numbers if 1 <= number <= len(merged)]
        # One message of each note first, so that the few links span the parts.
        return [point.sources[0] for point in cited] + [source for point in cited for source in point.sources]

    return _sourced(notes, sources)


def for_merging(points: Sequence[Point]) -> str:
    return tagged("notes", "\n".join(f"[{n}] {point.topic}: {point.text}" for n, point in enumerate(points, 1)))


def unanswered(notes: PartNotes, excerpt: Excerpt) -> Iterable[Line]:
    """Questions that nobody replied to, one a thread. The model can only add or clear a message that has no reply."""
    asking, settled = set(notes.asking), set(notes.settled)
    found: dict[str, Line] = {}
    for number, line in enumerate(excerpt.lines, 1):
        if line.unreplied and (line.question or number in asking) and number not in settled:
            found.setdefault(line.source.root, line)
    return found.values()


def _sourced(notes: Notes, sources: Callable[[Sequence[int]], list[Source]]) -> list[Point]:
    return [
        Point(topic, text, list(dict.fromkeys(found))[:MOST_SOURCES])
        for topic in TOPICS
        for claim in getattr(notes, topic)
        if (text := headline(" ".join(claim.text.split()), LONGEST_POINT)) and (found := sources(claim.sources))
    ]
