"""Answers to questions, and only those that a source bears out."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from bot.model.clerk import Clerk
from bot.text import clip, tagged
from bot.triage.similar import Index
from bot.triage.terms import letters

PASSAGE = 1500
SHOWN = 3  # for each question
SHORTEST_QUOTE = 10


@dataclass(frozen=True)
class Source:
    title: str
    text: str
    where: str  # a path in the repository, or a link to a thread


class Answer(BaseModel):
    question: int
    source: int
    quote: str
    answer: str


class Answers(BaseModel):
    answers: list[Answer] = []


def passages(path: str, text: str) -> list[Source]:
    """A page of documentation, cut at its headings and between paragraphs."""
    found: list[Source] = []
    for section in re.split(r"\n(?=#{1,6} )", text):
        title, piece = section.strip().partition("\n")[0].strip("# ")[:200], ""
        for paragraph in section.strip().split("\n\n"):
            if piece and len(piece) + len(paragraph) > PASSAGE:
                found.append(Source(title, piece.strip(), path))
                piece = ""
            piece += f"{clip(paragraph, PASSAGE)}\n\n"
        found += [Source(title, piece.strip(), path)] * bool(piece.strip())
    return found


async def answer_questions(
    clerk: Clerk, questions: Sequence[str], sources: Sequence[Source]
) -> dict[int, tuple[str, Source]]:
    """By position in `questions`. One call for them all, and none if the search finds nothing."""
    hits = await asyncio.to_thread(_search, questions, sources)
    shown = sorted({number for numbers in hits for number in numbers})
    if not shown:
        return {}
    texts = [f"source {n + 1}:\n" + tagged("source", f"{sources[n].title}\n{sources[n].text}") for n in shown]
    texts += [f"question {n + 1}:\n{tagged('question', clip(questions[n], 1000))}" for n in range(len(hits)) if hits[n]]
    found = await clerk.ask("answer-from-sources", "\n\n".join(texts), Answers, max_tokens=2000 + 250 * len(questions))
    return {
        given.question - 1: (given.answer, sources[given.source - 1])
        for given in found.answers
        if 1 <= given.question <= len(questions) and given.source - 1 in shown
        if given.answer.strip() and _quotes(given.quote, sources[given.source - 1])
    }


def _search(questions: Sequence[str], sources: Sequence[Source]) -> list[list[int]]:
    index = Index()
    for number, source in enumerate(sources):
        index.add(number, source.title, source.text)
    return [index.search("", question, SHOWN) for question in questions]


def _quotes(quote: str, source: Source) -> bool:
    quoted = letters(quote)
    return len(quoted) >= SHORTEST_QUOTE and quoted in letters(source.text)
