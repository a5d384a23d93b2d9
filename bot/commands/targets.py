"""Finding the channel, loop or run that a command names."""

import re
from functools import partial

from sqlmodel import Session

from bot.commands.asked import Asked
from bot.errors import UsageError
from bot.parts import Parts
from bot.slack.directory import Channel
from bot.store.tables import Loop, Run
from bot.threads.places import latest_run

ID = r"#?([LRlr]?)-?([0-9]{1,9})"
CHANNEL = r"<#\w+>|#[^\s#]+"


async def channel_named(parts: Parts, asked: Asked, text: str) -> Channel:
    """With no text, the channel where the command was typed. The bot must be in it, and the person able to read it."""
    text = text.strip() or f"<#{asked.place.channel}>"
    if token := re.fullmatch(r"<#(\w+)>", text):
        found: Channel | None = await parts.directory.channel(token[1], fresh=True)
    elif re.fullmatch(r"#?[^\s#]+", text):
        found = await parts.directory.find_channel(text)
    else:
        raise UsageError(f"Name one channel, not {text}.")
    if found and found.direct:
        raise UsageError("Name a channel; this is a direct conversation.")
    if not found or not found.joined or not await parts.gatekeeper.can_read(asked.user, found.id):
        name = f"#{found.name}" if found and not found.private else "that channel"
        raise UsageError(
            f"I am not in {name}, or you are not. Type /invite @{parts.slack.me.name} there, then ask again."
        )
    if found.archived:
        raise UsageError(f"#{found.name} is archived. Unarchive it, or choose another.")
    return found


async def named(parts: Parts, asked: Asked, text: str) -> Loop | Run:
    """With no text, the run of the thread where the command was typed."""
    return await parts.db.transact(partial(_find, asked=asked, text=text.strip().rstrip(".!")))


async def visible_loop(parts: Parts, asked: Asked, text: str) -> Loop:
    found = await named(parts, asked, f"L{text}" if text.isdecimal() else text)
    if not isinstance(found, Loop):
        raise UsageError("That works on a loop, whose id starts with L. A run can only be stopped.")
    await require_sight(parts, asked, found)
    return found


async def visible_run(parts: Parts, asked: Asked, text: str) -> Run:
    found = await named(parts, asked, f"R{text}" if text.isdecimal() else text)
    if not isinstance(found, Run):
        raise UsageError("That works on a run, whose id starts with R.")
    await require_sight(parts, asked, found)
    return found


async def can_see(parts: Parts, user: str, subject: Loop | Run) -> bool:
    if subject.channel is None:  # begun in a terminal
        return await parts.gatekeeper.allowed(user, "administer")
    return await parts.gatekeeper.can_read(user, subject.channel)


async def require_sight(parts: Parts, asked: Asked, subject: Loop | Run) -> None:
    if not await can_see(parts, asked.user, subject):
        raise UsageError(f"{id_of(subject)} is in a conversation that you are not part of.")


def id_of(subject: Loop | Run) -> str:
    return f"{'L' if isinstance(subject, Loop) else 'R'}{subject.id}"


def _find(session: Session, asked: Asked, text: str) -> Loop | Run:
    if not text and asked.place.thread_ts and (run := latest_run(session, asked.place)):
        return run
    if not (typed := re.fullmatch(ID, text)):
        raise UsageError("Give an id, such as L1 for a loop or R12 for a run. `/loopbot list` shows them.")
    letter, number = typed[1].upper(), int(typed[2])
    loop = session.get(Loop, number) if letter != "R" else None
    run = session.get(Run, number) if letter != "L" else None
    if loop and run:
        raise UsageError(f"There is both a loop L{number} and a run R{number}. Say which.")
    if not (found := loop or run):
        raise UsageError(f"There is no {letter or 'loop or run '}{number}. `/loopbot list` shows what there is.")
    return found
