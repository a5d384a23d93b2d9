"""Threads as numbered lines for the model, in parts of a bounded size. The numbers are all that it can cite."""

import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.digests.reading import Thread
from bot.model.request import most_tokens
from bot.slack.messages import Message
from bot.text import clip, headline, tagged

# No token is shorter than a byte, so with the prompt this stays under the dearer tier that starts at 100,000 tokens.
PART_BYTES = 80_000
LONGEST_MESSAGE = 1500
LONGEST_OPENING = 300
QUOTE = 80
QUESTION_MARK = re.compile(r"[?？؟](?![\w=&/%-]*[=&/])")  # not that of an address


@dataclass(frozen=True, order=True)
class Source:
    """A message that exists."""

    ts: str
    channel: str
    root: str


@dataclass(frozen=True)
class Line:
    source: Source
    author: str
    text: str  # as the model gets it
    quote: str
    new: bool = True
    unreplied: bool = False
    question: bool = False
    clipped: bool = False


@dataclass(frozen=True)
class Excerpt:
    lines: Sequence[Line]
    last: bool = True  # no part follows it

    @property
    def messages(self) -> int:
        return sum(line.new for line in self.lines)

    def for_model(self) -> str:
        return tagged("messages", "\n".join(f"[{number}] {line.text}" for number, line in enumerate(self.lines, 1)))

    def cited(self, numbers: Iterable[int]) -> list[Line]:
        """A number that was never given out cites nothing."""
        return [self.lines[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(self.lines)]


async def excerpts(threads: AsyncIterator[Thread], longest: int = LONGEST_MESSAGE) -> AsyncGenerator[Excerpt]:
    """Threads come newest first, and each part reads oldest first. Only a thread too long for a part is split."""
    held: list[list[Line]] = []
    size = 0
    async for thread in threads:
        for piece, weight in _pieces(thread, longest):
            if size + weight > PART_BYTES:
                yield Excerpt([line for lines in reversed(held) for line in lines], last=False)
                held, size = [], 0
            held.append(piece)
            size += weight
    if held:
        yield Excerpt([line for lines in reversed(held) for line in lines])


def _pieces(thread: Thread, longest: int) -> Iterator[tuple[list[Line], int]]:
    piece = [_line(thread.opening, LONGEST_OPENING, new=False)] if thread.opening else []
    size = sum(map(_weight, piece))
    for message in thread.news:
        line = _line(message, longest, unreplied=message.ts in thread.unreplied)
        if size + (weight := _weight(line)) > PART_BYTES:
            yield piece, size
            piece = [_line(thread.opening or thread.news[0], LONGEST_OPENING, new=False)]
            size = _weight(piece[0])
        piece.append(line)
        size += weight
    yield piece, size


def _weight(line: Line) -> int:
    return most_tokens(line.text) + len("[0000] \\n")


def _line(message: Message, longest: int, *, new: bool = True, unreplied: bool = False) -> Line:
    # On one line, so that a message cannot pass for several.
    words = " ".join(clip(message.text, longest).split())
    author = "app" if message.bot_id or not message.user else f"@{message.user}"
    when = time.strftime("%a %d %b %H:%M", time.gmtime(float(message.ts)))
    marks = [mark for mark, holds in (("earlier", not new), ("no reply", unreplied)) if holds]
    text = f"{'> ' * bool(message.thread_ts)}{when} {author}{''.join(f' ({mark})' for mark in marks)}: {words}"
    return Line(
        Source(message.ts, message.channel, message.root),
        author,
        text,
        headline(words, QUOTE),
        new=new,
        unreplied=unreplied,
        question=bool(QUESTION_MARK.search(words)),
        clipped=new and len(message.text) > longest,
    )
