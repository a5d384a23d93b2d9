"""`list`, `status` and `stop` after /goal, /loop or /schedule, where they apply to that kind alone."""

import re
from collections.abc import Sequence
from functools import partial

from sqlmodel import Session, col, select

from bot.commands import control, seeing
from bot.commands.asked import Asked
from bot.commands.grammar import Command
from bot.commands.targets import ID, id_of
from bot.errors import UsageError
from bot.parts import Parts
from bot.routines.lifecycle import living_loops
from bot.runs.queue import LIVE, NO_CHILD
from bot.store.database import Work
from bot.store.tables import Loop, Run

MANAGING = rf"(?i:list|(stop|cancel|status)(?:\s+({ID}|all))?)?"
KINDS_OF = {"goal": ("goal",), "loop": ("loop", "pull"), "schedule": ("schedule",)}


async def manage(kind: str, parts: Parts, asked: Asked, command: Command) -> Work[None] | None:
    """None if the command starts something, which the person then may. Any member may stop."""
    found = None if command.options else re.fullmatch(MANAGING, command.text)
    verb, name = ((found[1] or "list").lower(), found[2]) if found else ("start", None)
    if verb not in ("stop", "cancel"):
        await parts.gatekeeper.require(asked.user, "command")
    if verb == "start":
        return None
    if verb == "list" or (verb == "status" and not name and kind != "goal"):
        return await seeing.list_all(parts, asked, Command(""), kinds=KINDS_OF[kind])
    letter = "R" if kind == "goal" else "L"
    if name and name.lower() == "all":
        raise UsageError(
            f"Name one, such as {letter}1. `/loopbot stop all` is the emergency brake, which halts everything."
        )
    name = name or await parts.db.transact(partial(_the_one_meant, asked=asked, kind=kind))
    carry_out = seeing.status if verb == "status" else control.stop
    return await carry_out(parts, asked, Command(letter + name if name.isdecimal() else name))


def _the_one_meant(session: Session, asked: Asked, kind: str) -> str:
    """The person's own, or else the channel's. Of several of their own, the one in this channel."""
    goals = select(Run).where(LIVE, NO_CHILD, Run.kind == "goal").order_by(col(Run.id))
    everything: Sequence[Loop | Run] = session.exec(goals).all() if kind == "goal" else living_loops(session)
    living = [row for row in everything if row.kind in KINDS_OF[kind]]
    own = [row for row in living if asked.user == (row.owner if isinstance(row, Loop) else row.person)]
    here = [row for row in own or living if row.channel == asked.place.channel]
    if len(meant := here or own) != 1:
        ids = ", ".join(map(id_of, meant[:30]))
        raise UsageError(f"Say which: {ids}." if meant else f"No {kind} of yours, or in this channel, is under way.")
    return id_of(meant[0])
