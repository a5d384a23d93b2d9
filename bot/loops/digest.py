"""The digest: what was said in some channels since the last one, and what the bot did there."""

from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlmodel import Session

from bot.digests.account import Books
from bot.digests.audience import Audience, audience_of
from bot.digests.page import Page, listed
from bot.digests.reading import Window
from bot.digests.summary import Summariser, forget_notes, require_running
from bot.digests.wording import wording_for
from bot.errors import Unavailable
from bot.parts import Parts
from bot.routines.strikes import MOST, hold
from bot.slack import content
from bot.slack.content import Content
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Inbox, Loop
from bot.values import DAY

CATCHES_UP = "The next digest will cover the gap."


class DigestSpec(BaseModel):
    """It is posted in the loop's own channel, which may be its owner's direct messages."""

    channels: list[str]
    watch: int | None = None  # the watch that it came with, and ends with


def describe(loop: Loop) -> str:
    return f"digest of {listed(DigestSpec.model_validate(loop.spec).channels)}"


async def tick(parts: Parts, loop: Loop, item: Inbox) -> Work[None] | None:
    spec = DigestSpec.model_validate(loop.spec)
    # The window ends when the tick came, not now, so that a retry reads the same messages and finds its notes.
    window = Window(_since(loop), item.created)
    if window.until <= window.since:
        return None
    find_audience = partial(audience_of, parts, loop.channel, spec.channels, loop.owner)
    if not (audience := await find_audience()):
        return partial(_suspend, loop_id=loop.id)
    page = await _write(parts, loop, window, audience)
    if page and await find_audience() != audience:
        raise Unavailable("The digest's readers changed while it was being written.", retry_after=0)
    failed = page is not None and set(page.summary.unreadable) == set(spec.channels)
    message = page.content() if page else None

    def conclude(session: Session) -> None:
        current = require_running(session, loop.id)
        forget_notes(session, loop.id)
        if _since(current) != window.since:
            return
        if message:
            post(session, f"digest:{item.key}", Place(audience.place), message)
            _move_on(session, current, window, failed=failed)
        elif item.payload.get("manual"):
            text = f"Nothing new for L{loop.id} in {listed(audience.channels)}, so there is no digest."
            post(session, f"digest:{item.key}", Place(loop.owner), Content(text=text))

    return conclude


def _since(loop: Loop) -> float:
    return float(loop.memory.get("since", loop.created - DAY))


async def _write(parts: Parts, loop: Loop, window: Window, audience: Audience) -> Page | None:
    """None if nothing happened."""
    summary = await Summariser(parts, loop).summarise(audience.channels, window)
    summary.unreadable += audience.lost
    tally = await parts.db.transact(lambda session: Books(session, audience.channels, loop.id).tally(window))
    if not (summary.messages or summary.unreadable or tally.eventful):
        return None
    remarks = []
    if audience.place != loop.channel:
        remarks.append(f"This came to you because I may not post it in {content.channel(loop.channel)}.")
    if audience.withheld:
        remarks.append(f"I left out {listed(audience.withheld)}, which you are not in.")
    texts = [f"{line.author} {line.quote}" for line in summary.unanswered] + [point.text for point in summary.points]
    return Page(
        loop_id=loop.id,
        channels=[*audience.channels, *audience.lost],
        since=datetime.fromtimestamp(window.since, ZoneInfo(loop.schedule["zone"])),
        summary=summary,
        tally=tally,
        wording=await wording_for(parts, texts),
        guests=await parts.directory.has_guests(audience.place),
        remarks=remarks,
    )


def _move_on(session: Session, loop: Loop, window: Window, *, failed: bool) -> None:
    """A digest that could read nothing leaves the window open, so that the next one catches up."""
    failures = loop.memory.get("failures", 0) + 1 if failed else 0
    loop.memory = loop.memory | {"since": window.since if failed else window.until, "failures": failures % MOST}
    if failures == MOST:
        hold(session, loop, f"could read none of its channels {MOST} times running", CATCHES_UP)


def _suspend(session: Session, loop_id: int) -> None:
    hold(session, session.get_one(Loop, loop_id), "has nowhere to show its digest", CATCHES_UP, tell_owner=False)
