"""Posts the harness's pictures of a run's best round."""

import base64
import time
from functools import partial

from sqlmodel import Session

from bot.errors import Unavailable
from bot.parts import Parts
from bot.runs.spec import Outcome
from bot.slack.outbox import Place, attach
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Run
from bot.threads.cards import has_guests
from bot.threads.places import adopt_threads, aside, place_of
from bot.verify.camera import Pictures

CARD_SECONDS = 30  # how long they wait for the status card that they should stand under


async def after_pictures(parts: Parts, item: Inbox) -> Work[None]:
    pictures = Pictures.model_validate(item.payload["pictures"])
    run, loop = await parts.db.transact(partial(_load, run_id=item.payload["run"]))
    if not (run.thread_ts or run.spec["quiet"]) and time.time() < item.created + CARD_SECONDS:
        raise Unavailable("Its status card is not posted yet.", retry_after=0.2)
    place = await _place(parts, run, loop)
    after = "After (no visible change)" if pictures.after == pictures.before else "After"
    shown = (("before", pictures.before, "Before" if pictures.after else "The page"), ("after", pictures.after, after))

    def send(session: Session) -> None:
        for side, image, title in shown:
            if image:
                data = base64.b64decode(image["source"]["data"])
                attach(session, f"picture:{run.id}:{side}", place, f"R{run.id}-{side}.jpg", data, title)

    return send


async def _place(parts: Parts, run: Run, loop: Loop | None) -> Place:
    """The agent chose the page, and a page can show code, so guests see only what the evaluator has passed."""
    place, review = place_of(run), Outcome.model_validate(run.outcome).review
    if (review and review.verdict == "met") or not await has_guests(parts, place.channel):
        return place
    report_to, reader = (loop.spec.get("report_to"), loop.owner) if loop else (None, run.person or "")
    return Place(await aside(parts, place.channel, report_to, reader))


def _load(session: Session, run_id: int) -> tuple[Run, Loop | None]:
    adopt_threads(session)
    run = session.get_one(Run, run_id)
    return run, session.get(Loop, run.loop_id) if run.loop_id else None
