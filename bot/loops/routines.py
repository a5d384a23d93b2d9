"""What every loop that a person starts has in common: a row, a state and a clock."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from bot.feedback.desk import wake_desk
from bot.runs.queue import LIVE, stop_run, wake_runs
from bot.store.database import ring
from bot.store.inbox import receive
from bot.store.tables import Loop, Run

LOOPS = "loops"  # rung when the set of active loops changes


def living_loops(session: Session) -> Sequence[Loop]:
    return session.exec(select(Loop).where(col(Loop.state).in_(("active", "paused"))).order_by(col(Loop.id))).all()


def fire(session: Session, loop_id: int, tick: str) -> None:
    """The same tick a second time does nothing, and one loop's ticks never overlap."""
    receive(session, "tick", f"{loop_id}/{tick}", {"loop": loop_id}, lane=f"loop:{loop_id}")


def pause_loop(session: Session, loop: Loop, note: str) -> None:
    """Runs under way go on to their end; nothing new starts."""
    loop.state, loop.note = "paused", note
    ring(session, LOOPS)


def resume_loop(session: Session, loop: Loop, tick: str) -> None:
    loop.state, loop.note = "active", ""
    fire(session, loop.id, tick)
    wake_desk(session)
    wake_runs(session, loops=[loop.id])
    ring(session, LOOPS)


def stop_loop(session: Session, loop: Loop, by: str) -> None:
    loop.state, loop.note, loop.key = "stopped", f"stopped by {by}", None
    for run_id in session.exec(select(Run.id).where(Run.loop_id == loop.id, LIVE)).all():
        stop_run(session, run_id, by)
    ring(session, LOOPS)
