"""The proactive loop: a watched channel's messages, live or found by a scan, become reports.

bot/triage sorts them, and bot/feedback takes each from there to its fix.
"""

import time
from collections.abc import Sequence
from functools import partial

from sqlmodel import Session, col, select, update

from bot.errors import Unavailable
from bot.feedback.echoes import is_echo, own_sentences
from bot.feedback.watches import watch_of
from bot.parts import Parts
from bot.routines.lifecycle import fire
from bot.routines.strikes import hold
from bot.slack import content
from bot.slack.client import SlackRefused
from bot.slack.history import history, replies
from bot.slack.messages import Message
from bot.store.database import Work, insert_once, ring
from bot.store.inbox import receive
from bot.store.pruning import key_horizon
from bot.store.tables import Inbox, Loop, Report
from bot.triage.reports import DESK
from bot.triage.states import OPEN, State
from bot.values import DAY

OVERLAP = 300  # seconds read again, since Slack's history may lag and its clock differ from ours
FOLLOWED_FOR = 14 * DAY
MOST_FOLLOWED = 200  # threads, since each costs every scan a request


def receive_messages(session: Session, messages: Sequence[Message]) -> None:
    """A message is its channel and ts, however often and by whichever way it comes."""
    for message in messages:
        key, lane = f"{message.channel}/{message.ts}", f"{message.channel}/{message.root}"
        receive(session, "message", key, message.model_dump(), lane=lane)


def file_reports(session: Session, channel: str, messages: Sequence[Message]) -> bool:
    """False if no active watch wants them."""
    watch = watch_of(session, channel)
    if not watch or watch.state != "active":
        return False
    ours = own_sentences(session) if any(message.bot_id for message in messages) else set()
    for message in messages:
        report = Report(
            loop_id=watch.id,
            channel=channel,
            ts=message.ts,
            reporter=message.user or message.bot_id or "",
            from_bot=bool(message.bot_id or not message.user),
            text=message.text,
            state=State.READING if message.files else State.NEW,
        )
        if message.bot_id and is_echo(message.text, ours):
            report.state, report.kind = State.NOTED, "other"
        if insert_once(session, report) and report.state == State.READING:
            receive(session, "files", f"{channel}/{message.ts}", message.model_dump())
    ring(session, DESK)
    return True


def describe(watch: Loop) -> str:
    return f"watch {content.channel(watch.channel)}"


async def scan(parts: Parts, watch: Loop, _: Inbox) -> Work[None]:
    """Calls no model. Live events never move the watermark, and a scan moves it only when it has read everything."""
    now = time.time()
    oldest = watch.last_tick - OVERLAP if watch.last_tick else watch.created - DAY
    threads: dict[str, str | None] = {}
    try:
        async for page in history(parts.slack, watch.channel, f"{oldest:.6f}", f"{now + OVERLAP:.6f}"):
            await _take(parts, page)
            threads |= {message.ts: None for message in page if message.latest_reply}
        # A reply does not move its parent, so history cannot show new replies in old threads.
        threads |= await parts.db.transact(partial(_open_threads, watch=watch, older_than=oldest))
        for ts, read_until in threads.items():
            if news := await replies(parts.slack, watch.channel, ts, read_until or ts):
                await _take(parts, news)
                await parts.db.transact(partial(_mark_read, channel=watch.channel, ts=ts, until=news[-1].ts))
    except SlackRefused as refusal:
        return partial(_suspend, watch_id=watch.id, refusal=str(refusal))

    def advance(session: Session) -> None:
        current = session.get_one(Loop, watch.id)
        if current.last_tick == watch.last_tick:  # else it was just told to look further back
            current.last_tick = now

    return advance


async def _take(parts: Parts, messages: Sequence[Message]) -> None:
    """Plain reports skip the inbox, so that a backlog reaches triage a page at a time."""
    me, plain, others = parts.slack.me, list[Message](), list[Message]()
    for message in messages:
        if not me.wrote(message):
            (others if message.thread_ts or me.user in message.mentions else plain).append(message)

    def take(session: Session) -> None:
        if not file_reports(session, messages[0].channel, plain):
            raise Unavailable("The watch was paused or stopped during its scan.", retry_after=0)
        receive_messages(session, [message for message in others if float(message.ts) > key_horizon(time.time())])

    await parts.db.transact(take)


def _open_threads(session: Session, watch: Loop, older_than: float) -> dict[str, str | None]:
    followed = [state for state in (*OPEN, State.MERGED, State.DUPLICATE) if state != State.NEW]
    query = select(Report.ts, Report.read_until).where(
        Report.channel == watch.channel,
        Report.ts <= f"{older_than:017.6f}",
        col(Report.state).in_(followed),
        Report.created > time.time() - FOLLOWED_FOR,
    )
    return dict(session.exec(query.order_by(col(Report.ts).desc()).limit(MOST_FOLLOWED)).all())


def _mark_read(session: Session, channel: str, ts: str, until: str) -> None:
    session.exec(update(Report).where(col(Report.channel) == channel, col(Report.ts) == ts).values(read_until=until))


def _suspend(session: Session, watch_id: int, refusal: str) -> None:
    watch = session.get_one(Loop, watch_id)
    hold(session, watch, "cannot read its channel", f"{refusal} It will catch up on what it missed.")


def catch_up(session: Session) -> None:
    """Slack keeps no events for a closed socket, so each new connection starts with a scan of the watched channels."""
    for loop_id in session.exec(select(Loop.id).where(Loop.kind == "watch", Loop.state == "active")).all():
        fire(session, loop_id, f"connected/{time.time()}")
