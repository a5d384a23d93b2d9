"""What every loop that a person starts has in common: a row, a state and a clock."""

import time
from collections.abc import Sequence

from sqlmodel import Session, col, select

from bot.runs.queue import LIVE, stop_run, wake_runs
from bot.schedule import Schedule, next_after
from bot.store.database import insert_once, ring
from bot.store.inbox import receive
from bot.store.tables import Loop, Run, Tick
from bot.triage.batches import end_postponements

LOOPS = "loops"  # rung when the set of active loops changes
CLOCK = "clock"  # rung when a loop may be due sooner than the clock thinks
TIMED = ("loop", "schedule")  # the kinds that carry out a person's own words
STRIKES = "strikes"  # where a loop's memory counts its failures
LIVING = col(Loop.state).in_(("active", "paused"))


def living_loops(session: Session) -> Sequence[Loop]:
    return session.exec(select(Loop).where(LIVING).order_by(col(Loop.id))).all()


def start_loop(session: Session, loop: Loop) -> Loop:
    loop.next_tick = next_after(Schedule.model_validate(loop.schedule), loop.created, loop.created)
    session.add(loop)
    session.flush()
    ring(session, LOOPS)
    ring(session, CLOCK)
    return loop


def reschedule(session: Session, loop: Loop, schedule: Schedule) -> None:
    now = time.time()
    loop.schedule, loop.next_tick = schedule.model_dump(), next_after(schedule, now, now)
    ring(session, CLOCK)


def fire(
    session: Session, loop_id: int, tick: str, due: float | None = None, *, missed: int = 0, manual: bool = False
) -> None:
    """The same tick a second time does nothing."""
    due = due or time.time()
    payload = {"loop": loop_id, "due": due, "manual": manual}
    if receive(session, "tick", f"{loop_id}/{tick}", payload, lane=f"loop:{loop_id}"):
        insert_once(session, Tick(loop_id=loop_id, due=due, missed=missed))


def pause_loop(session: Session, loop: Loop, note: str) -> None:
    """Runs under way go on to their end; nothing new starts."""
    loop.state, loop.note = "paused", note
    ring(session, LOOPS)


def resume_loop(session: Session, loop: Loop, tick: str) -> None:
    loop.state, loop.note = "active", ""
    loop.memory = {name: value for name, value in loop.memory.items() if name != STRIKES}
    if loop.kind == "watch":  # its scan costs nothing; any other loop catches up only if it missed a time
        reschedule(session, loop, Schedule.model_validate(loop.schedule))
        fire(session, loop.id, tick)
    end_postponements(session)
    wake_runs(session, loops=[loop.id])
    ring(session, LOOPS)
    ring(session, CLOCK)


def stop_loop(session: Session, loop: Loop, by: str) -> None:
    loop.state, loop.note, loop.key = "stopped", f"stopped by {by}", None
    for run_id in session.exec(select(Run.id).where(Run.loop_id == loop.id, LIVE)).all():
        stop_run(session, run_id, by)
    if loop.kind == "watch":  # its digests end next, so that the caller can still name them
        receive(session, "unwatched", str(loop.id), {"loop": loop.id})
    ring(session, LOOPS)


def stop_digests_of(session: Session, watch_id: int) -> None:
    for digest in session.exec(select(Loop).where(LIVING, Loop.kind == "digest")).all():
        if digest.spec.get("watch") == watch_id:
            stop_loop(session, digest, f"the end of L{watch_id}")
