"""`stop all` and `resume all`."""

from sqlmodel import Session

from bot.commands.asked import Asked
from bot.parts import Parts
from bot.routines.lifecycle import CLOCK
from bot.runs.queue import wake_runs
from bot.slack.content import Content, escape
from bot.slack.outbox import OUTBOX, Place, post
from bot.store import brake
from bot.store.database import Work, ring
from bot.store.inbox_worker import wake_inbox
from bot.triage.batches import end_postponements


async def pull(parts: Parts, asked: Asked) -> Work[None]:
    name = (await parts.directory.person(asked.user)).name
    place = await _where_to_announce(parts, asked)

    def halt(session: Session) -> None:
        fresh = brake.pull_brake(session, name)
        notice = Content(text=f":octagonal_sign: {escape(brake.why_halted(session) or '')}")
        if fresh:
            post(session, f"{brake.KEY}:{asked.key}", place, notice)
        if not fresh or place != asked.place:
            asked.reply(session, notice)

    return halt


async def release(parts: Parts, asked: Asked) -> Work[None]:
    await parts.gatekeeper.require(asked.user, "administer")

    def go_on(session: Session) -> None:
        if not brake.release_brake(session):
            asked.reply(session, "The emergency brake is not on.")
            return
        wake_runs(session)
        end_postponements(session)
        wake_inbox(session, alone=False)
        ring(session, CLOCK)
        ring(session, OUTBOX)
        asked.reply(session, "Resumed: the brake is off. What waited goes on, and loops catch up once.")

    return go_on


async def _where_to_announce(parts: Parts, asked: Asked) -> Place:
    """Where it was pulled, if others there will see it and none of them is an outsider; else to the operator."""
    here = await parts.directory.channel(asked.place.channel)
    if here.among_ourselves and not here.direct:
        return asked.place
    return Place(parts.config.access.in_charge or asked.user)
