"""Turning the loops whose time has come into ticks. The time is passed in, and any number of workers may do this."""

from sqlalchemy import String, cast
from sqlmodel import Session, col, func, select

from bot.routines.expiry import expire, has_expired, warn_of_expiry
from bot.routines.lifecycle import TIMED, fire
from bot.runs.queue import UNSETTLED
from bot.schedule import Schedule, next_after
from bot.store.brake import why_halted
from bot.store.inbox_worker import UNFINISHED
from bot.store.tables import Inbox, Loop, Run

LOOK_SECONDS = 30  # for loops that another worker made, and for a clock that jumped
HELD_SECONDS = 5
TICKS_AT_ONCE = 16  # so that the inbox has room for people, and for the brake
SCRIPTS_AT_ONCE = 8  # so that slow commands leave room for scans and digests
MOST_COUNTED = 5000  # missed times of one cron expression

_ACTIVE = col(Loop.state) == "active"
_TIMED = col(Loop.kind).in_(TIMED)
_OPEN_TICKS = (UNFINISHED, col(Inbox.kind) == "tick")
_TICKING = ("loop:" + cast(col(Loop.id), String)).in_(select(Inbox.lane).where(*_OPEN_TICKS))
_RUNNING = select(Run.loop_id).where(UNSETTLED, col(Run.loop_id).is_not(None))
# A timed loop's tick lasts until its run's ending has been dealt with. Other loops start runs that are not ticks.
AT_WORK = _TICKING | (_TIMED & col(Loop.id).in_(_RUNNING))


def fire_due(session: Session, now: float) -> float:
    """Says when to look again. A loop that is still at work stays due, and catches up once afterwards."""
    if batch := ready_loops(session, now):
        for loop in batch:
            _tick(session, loop, now)
        return now
    times = select(func.min(Loop.next_tick), func.min(Loop.next_tick).filter(col(Loop.next_tick) > now))
    earliest, coming = session.exec(times.where(_ACTIVE)).one()
    return min(now + (HELD_SECONDS if earliest != coming else LOOK_SECONDS), coming or float("inf"))


def ready_loops(session: Session, now: float) -> list[Loop]:
    """Those whose time has come, and that nothing holds back: not the brake, their last tick, or a lack of room."""
    if why_halted(session):
        return []
    due = select(Loop).where(_ACTIVE, col(Loop.next_tick) <= now, ~AT_WORK).order_by(col(Loop.next_tick))
    waiting = (col(Inbox.state) == "new") & (col(Inbox.not_before) > now)
    room = TICKS_AT_ONCE - session.exec(select(func.count()).where(*_OPEN_TICKS, ~waiting)).one()
    batch = [*session.exec(due.where(~_TIMED).limit(max(room, 0)))]
    room = min(room - len(batch), SCRIPTS_AT_ONCE - session.exec(select(func.count()).where(_TIMED, _TICKING)).one())
    batch += session.exec(due.where(_TIMED).limit(max(room, 0)))
    return sorted(batch, key=lambda loop: loop.id)


def _tick(session: Session, loop: Loop, now: float) -> None:
    assert loop.next_tick is not None
    if has_expired(loop, now):
        expire(session, loop)
        return
    schedule = Schedule.model_validate(loop.schedule)
    due, missed = _latest(schedule, loop.next_tick, now)
    loop.next_tick = next_after(schedule, now, due)
    fire(session, loop.id, f"due/{due:.3f}", due, missed=missed)
    warn_of_expiry(session, loop, now)


def _latest(schedule: Schedule, first: float, now: float) -> tuple[float, int]:
    """The last time that has come, and how many before it were missed."""
    if schedule.every:
        missed = int((now - first + 0.0005) // schedule.every)
        return first + missed * schedule.every, missed
    due = first
    for missed in range(MOST_COUNTED):
        following = next_after(schedule, due, first)
        if following is None or following > now:
            return due, missed
        due = following
    return now, MOST_COUNTED
