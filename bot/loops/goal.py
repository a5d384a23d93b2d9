"""The goal loop: work until a check and the evaluator agree."""

from sqlmodel import Session

from bot.errors import UsageError
from bot.parts import Parts
from bot.runs.queue import start_run
from bot.runs.spec import Origin, RunSpec
from bot.slack.history import replies
from bot.slack.messages import Message
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.threads.background import read_background
from bot.threads.branches import branch_for
from bot.threads.places import latest_run

PRIORITY = 3


async def start_goal(
    parts: Parts, spec: RunSpec, key: str, person: str, place: Place, message: Message | None
) -> tuple[Work[None], bool]:
    """Also says whether the goal had to move to the person's direct messages."""
    spec = spec.model_copy(update={"branch": branch_for(spec.title, key)})
    if message:
        place = Place(message.channel, message.root)
        thread = await replies(parts.slack, message.channel, message.root) if message.thread_ts else [message]
        earlier = [other for other in thread if other.ts != message.ts]
        background = await read_background(parts, earlier, [file for other in thread for file in other.files])
        spec.background, spec.remarks = background.blocks, background.remarks
        spec.origin = Origin(channel=message.channel, ts=message.ts, thread_ts=message.root)
    here = await parts.directory.channel(place.channel)
    if moved := not here.among_ourselves:
        place = Place(person)

    def start(session: Session) -> None:
        if place.thread_ts and (busy := latest_run(session, place)) and not busy.ending:
            raise UsageError(f"R{busy.id} is at work in this thread. Stop it first, or start the goal elsewhere.")
        start_run(session, spec, channel=place.channel, thread_ts=place.thread_ts, person=person, priority=PRIORITY)

    return start, moved
