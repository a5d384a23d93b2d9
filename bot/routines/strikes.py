"""The progress gate across ticks: a loop that fails the same way three times running pauses."""

import re
import time

from sqlmodel import Session

from bot.routines.lifecycle import STRIKES, pause_loop
from bot.store.inbox import notify
from bot.store.tables import Loop
from bot.text import clip, headline

MOST = 3


def strike(session: Session, loop: Loop, way: str, reason: str) -> bool:
    """Count a failure, and say whether it is a new one. Numbers in `way`, such as timings, make no difference."""
    way, before = re.sub(r"\d+", "0", clip(way, 2000)), loop.memory.get(STRIKES) or {}
    count = before["count"] + 1 if before.get("way") == way else 1
    loop.memory = loop.memory | {STRIKES: {"way": way, "count": count}}
    if count >= MOST:
        hold(session, loop, f"failed the same way {MOST} times running", headline(reason, 500))
    return count == 1


def clear_strikes(loop: Loop) -> None:
    if loop.memory.get(STRIKES):
        loop.memory = loop.memory | {STRIKES: None}


def hold(session: Session, loop: Loop, why: str, detail: str, *, tell_owner: bool = True) -> None:
    """Pause an active loop, and tell its owner, or else the operator."""
    if loop.state == "active":
        pause_loop(session, loop, why)
        text = f"I paused L{loop.id}: it {why}. {detail}\n`/loopbot resume L{loop.id}` starts it again."
        notify(session, f"paused/{loop.id}/{time.time()}", text, person=loop.owner if tell_owner else None)
