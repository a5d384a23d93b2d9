"""Turning the loops whose time has come into ticks. The time is passed in, and any number of workers may do this."""

from sqlalchemy import String, cast
from sqlmodel import Session, col, func, select, update

from bot.loops.expiry import expire, has_expired, warn_of_expiry
from bot.loops.routines import TIMED, fire
from bot.schedule import Schedule, next_after
from bot.store.brake import why_halted
from bot.store.tables import Inbox, Loop

LOOK_SECONDS = 30  # for loops that another worker made, and for a clock that jumped
HELD_SECONDS = 5
BATCH = 50
SCRIPTS_AT_ONCE = 8  # slow commands must leave the inbox room for people
MOST_COUNTED = 5000  # missed times of one cron expression

_ACTIVE = col(Loop.state) == "active"
_TIMED = col(Loop.kind).in_(TIMED)
_OPEN_LANES = select(Inbox.lane).where(Inbox.state == "new", Inbox.kind == "tick")
_TICKING = ("loop:" + cast(col(Loop.id), String)).in_(_OPEN_LANES)
# A timed loop remembers its run until the ending has been dealt with.
AT_WORK = _TICKING | (_TIMED & col(Loop.memory)["run"].as_integer().is_not(None))


def fire_due(session: Session, now: float) -> float:
    """Says when to look again. A loop that is still at work stays due, and catches up once afterwards."""
    if why_halted(session):
        return now + HELD_SECONDS
    due = select(Loop).where(_ACTIVE, col(Loop.next_tick) <= now, ~AT_WORK).order_by(col(Loop.next_tick))
    room = SCRIPTS_AT_ONCE - session.exec(select(func.count()).where(_TIMED, _TICKING)).one()
    batch = [*session.exec(due.where(~_TIMED).limit(BATCH)), *session.exec(due.where(_TIMED).limit(max(room, 0)))]
    for loop in sorted(batch, key=lambda loop: loop.id):
        claim_tick(session, loop, now)
    if batch:
        return now
    times = select(func.min(Loop.next_tick), func.min(Loop.next_tick).filter(col(Loop.next_tick) > now))
    earliest, coming = session.exec(times.where(_ACTIVE)).one()
    return min(now + (HELD_SECONDS if earliest != coming else LOOK_SECONDS), coming or float("inf"))


def claim_tick(session: Session, loop: Loop, now: float) -> None:
    """Of several workers that read the same next time, only the one that moves it on fires the tick."""
    assert loop.next_tick is not None
    if has_expired(loop, now):
        expire(session, loop)
        return
    schedule = Schedule.model_validate(loop.schedule)
    due, missed = _latest(schedule, loop.next_tick, now)
    unchanged = update(Loop).where(col(Loop.id) == loop.id, col(Loop.next_tick) == loop.next_tick, _ACTIVE)
    if session.exec(unchanged.values(next_tick=next_after(schedule, now, due))).rowcount:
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
