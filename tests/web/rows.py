"""Rows for the pages to show, put straight into the tables."""

import time

from bot.config import Caps
from bot.gates.caps import RunCaps
from bot.runs.spec import RunSpec
from bot.store.tables import Loop, Run

LATER = time.time() + 10**6  # so that the bot leaves them alone


def run(title, channel, *, ending="answered", origin=None, **columns):
    spec = RunSpec(kind="turn", task=title, title=title, caps=RunCaps.of(Caps()), origin=origin, quiet=True)
    state = "ended" if ending else "running"
    row = {"spec": spec.model_dump(mode="json"), "state": state, "ending": ending, "reason": f"About {title}"}
    return Run(kind="turn", channel=channel, thread_ts="1.000001", lease_until=LATER, card_stale=False, **row | columns)


def loop(owner, channel):
    spec = {"repo": None, "fix": "auto", "report_to": None}
    return Loop(kind="watch", owner=owner, channel=channel, spec=spec, schedule={"every": 3600}, next_tick=LATER)


async def store(world, *rows):
    await world.parts.db.transact(lambda session: session.add_all(rows))
    return rows
