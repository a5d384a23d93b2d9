"""What people say to a run while it works."""

from sqlmodel import Session, col, select

from bot.errors import Unavailable
from bot.parts import Parts
from bot.runs.queue import steer_run
from bot.slack.content import Content, escape
from bot.slack.messages import Message
from bot.slack.outbox import post, react
from bot.store.database import Work
from bot.store.inbox import receive
from bot.store.tables import Run, Steer
from bot.threads.background import read_background
from bot.threads.places import place_of


async def steer(parts: Parts, message: Message, text: str, run: Run) -> Work[None]:
    background = await read_background(parts, [], message.files)

    def pass_on(session: Session) -> None:
        if session.get_one(Run, run.id).ending:
            raise Unavailable("The run ended meanwhile.", retry_after=0)
        steer_run(session, run.id, text, background.blocks, message.model_dump())
        react(session, f"heard:{message.channel}/{message.ts}", message.channel, message.ts, "ok_hand")
        if background.remarks:
            said = Content(text=escape(" ".join(background.remarks)))
            post(session, f"unread:{message.channel}/{message.ts}", place_of(run), said)

    return pass_on


def pass_on_late_steering(session: Session, run: Run) -> None:
    """What was said too late for the run to hear is handled as a new request, unless somebody stopped the run."""
    if run.ending == "stopped":
        return
    for late in session.exec(
        select(Steer).where(Steer.run_id == run.id, Steer.id > run.steered).order_by(col(Steer.id))
    ):
        place = place_of(run)
        receive(
            session,
            "message",
            f"late/{late.id}",
            late.message | {"direct": True},
            lane=f"{place.channel}/{place.thread_ts}",
        )
