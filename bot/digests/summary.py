"""Summarises channels in parts on the small model. Whatever goes wrong, every message is accounted for."""

import asyncio
import heapq
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial

from sqlmodel import Session, col, delete

from bot.digests import notes
from bot.digests.excerpts import Excerpt, Line, excerpts
from bot.digests.notes import Notes, PartNotes, Point
from bot.digests.reading import ChannelReader, Window
from bot.errors import LoopbotError, Unavailable
from bot.model.clerk import Shape
from bot.model.failures import OutOfBudget
from bot.parts import Parts
from bot.slack.client import MissingScope, SlackRefused
from bot.store.brake import why_halted
from bot.store.database import Work
from bot.store.flags import note_down, recall
from bot.store.inbox import tell_operator
from bot.store.tables import Flag, Json, Loop
from bot.text import fingerprint

NOTES, MERGE = "digest", "digest-merge"  # its skills
PARTS_AT_ONCE = 4
MOST_OUTAGES = 3  # then the remaining parts are not tried
POINTS_A_MERGE = 100  # these fit in a part even at four bytes a character
ANSWER_TOKENS = 4000
MOST_UNANSWERED = 5


@dataclass
class Summary:
    messages: int = 0
    clipped: int = 0  # messages of which the model saw the head and the tail
    unsummarised: int = 0
    why: str = ""  # why those were not summarised
    points: list[Point] = field(default_factory=list)
    unmerged: bool = False
    unanswered: list[Line] = field(default_factory=list)  # those who have waited longest
    unanswered_count: int = 0
    unreadable: list[str] = field(default_factory=list)
    cut_short: list[str] = field(default_factory=list)


class Summariser:
    def __init__(self, parts: Parts, loop: Loop) -> None:
        self._parts, self._loop = parts, loop
        self._clerk = parts.clerk(loop)
        self._summary = Summary()
        self._points: list[list[Point]] = []  # by part, in reading order, so that a retry asks for the same merge
        self._outages = 0

    async def summarise(self, channels: Sequence[str], window: Window) -> Summary:
        working: set[asyncio.Task[None]] = set()
        try:
            for channel in channels:
                await self._read(channel, window, working)
            await asyncio.gather(*working)
        except asyncio.CancelledError:
            for task in working:
                task.cancel()
            raise
        finally:
            # When Slack fails, the calls in flight are paid for already, and the retry will want their notes.
            await asyncio.gather(*working, return_exceptions=True)
        self._summary.points = await self._merged([points for points in self._points if points])
        return self._summary

    async def _read(self, channel: str, window: Window, working: set[asyncio.Task[None]]) -> None:
        reader = ChannelReader(self._parts.slack, channel, window)
        try:
            async with aclosing(reader.threads()) as threads:
                async for excerpt in excerpts(threads):
                    if len(working) == PARTS_AT_ONCE:
                        done, _ = await asyncio.wait(working, return_when=asyncio.FIRST_COMPLETED)
                        await asyncio.gather(*done)
                        working -= done
                    self._points.append([])
                    working.add(asyncio.create_task(self._digest(excerpt, self._points[-1])))
        except (SlackRefused, MissingScope):
            self._summary.unreadable.append(channel)
        if reader.cut_short:
            self._summary.cut_short.append(channel)

    async def _digest(self, excerpt: Excerpt, points: list[Point]) -> None:
        summary = self._summary
        answer = await self._ask(NOTES, excerpt.for_model(), PartNotes)
        summary.messages += excerpt.messages
        if answer:
            points += notes.points_of_part(answer, excerpt)
            summary.clipped += sum(line.clipped for line in excerpt.lines)
        else:
            summary.unsummarised += excerpt.messages
        waiting = list(notes.unanswered(answer or PartNotes(), excerpt))
        summary.unanswered_count += len(waiting)
        summary.unanswered = heapq.nsmallest(MOST_UNANSWERED, summary.unanswered + waiting, lambda line: line.source)

    async def _merged(self, groups: list[list[Point]]) -> list[Point]:
        """One set of points from those of several parts, merging merges if there are too many for one call."""
        while len(groups) > 1:
            points = sorted((point for group in groups for point in group), key=lambda point: max(point.sources))
            batches = [points[start : start + POINTS_A_MERGE] for start in range(0, len(points), POINTS_A_MERGE)]
            merges = []
            for batch in batches:
                answer = await self._ask(MERGE, notes.for_merging(batch), Notes)
                merges.append(notes.points_of_merge(answer, batch) if answer else [])
            if not all(merges) or (len(merges) > 1 and sum(map(len, merges)) >= len(points)):
                self._summary.unmerged = True
                return sorted(points, key=lambda point: -len(point.sources))
            groups = merges
        return groups[0] if groups else []

    async def _ask(self, skill: str, text: str, shape: type[Shape]) -> Shape | None:
        """An answer is stored in the transaction that pays for it, so after a crash it is not bought again."""
        parts, key = self._parts, _prefix(self._loop.id) + fingerprint(text, 64)

        def look_up(session: Session) -> Json | None:
            require_running(session, self._loop.id)
            return recall(session, key)

        if (known := await parts.db.transact(look_up)) is not None:
            return shape.model_validate(known)
        if self._outages >= MOST_OUTAGES:
            return None

        def keep(answer: Shape) -> Work[None]:
            return partial(note_down, key=key, value=answer.model_dump())

        try:
            return await self._clerk.ask(skill, text, shape, keep, max_tokens=ANSWER_TOKENS)
        except Unavailable as outage:
            self._outages += 1
            self._summary.why = "the budget is spent" if isinstance(outage, OutOfBudget) else "the model is unavailable"
            await parts.db.transact(partial(tell_operator, outage=outage))
        except LoopbotError:
            self._summary.why = self._summary.why or "the model gave no usable answer"
        return None


def require_running(session: Session, loop_id: int) -> Loop:
    """A digest that is stopped or braked on its way spends no more, and leaves its window open."""
    loop = session.get_one(Loop, loop_id)
    if loop.state != "active" or why_halted(session):
        raise Unavailable(f"L{loop_id} was halted while its digest was being written.", retry_after=0)
    return loop


def forget_notes(session: Session, loop_id: int) -> None:
    session.exec(delete(Flag).where(col(Flag.key).startswith(_prefix(loop_id))))


def _prefix(loop_id: int) -> str:
    return f"digest/{loop_id}/"
