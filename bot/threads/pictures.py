"""Posts the harness's pictures of a run's best round."""

import base64
from functools import partial

from sqlmodel import Session

from bot.parts import Parts
from bot.runs.spec import Outcome
from bot.slack.outbox import attach
from bot.store.database import Work
from bot.store.tables import Inbox
from bot.threads.places import is_shared, place_for_code, place_of, require_thread, run_with_loop
from bot.verify.camera import Pictures


async def after_pictures(parts: Parts, item: Inbox) -> Work[None]:
    pictures = Pictures.model_validate(item.payload["pictures"])
    run, loop = await parts.db.transact(partial(run_with_loop, run_id=item.payload["run"]))
    require_thread(run, item.created)
    # The agent chose the page, and a page can show code, so guests see only what the evaluator has passed.
    review = Outcome.model_validate(run.outcome).review
    passed = review and review.verdict == "met" and not await is_shared(parts, place_of(run).channel)
    place = place_of(run) if passed else await place_for_code(parts, run, loop)
    after = "After (no visible change)" if pictures.after == pictures.before else "After"
    shown = (("before", pictures.before, "Before" if pictures.after else "The page"), ("after", pictures.after, after))

    def send(session: Session) -> None:
        for side, image, title in shown:
            if image:
                data = base64.b64decode(image["source"]["data"])
                attach(session, f"picture:{run.id}:{side}", place, f"R{run.id}-{side}.jpg", data, title)

    return send
