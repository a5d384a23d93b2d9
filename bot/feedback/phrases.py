"""The few sentences that a reporter is told, in the reporter's language.

Each language is translated once and kept. The request holds nobody's words, so no report can shape the result.
"""

import logging
from functools import partial

from pydantic import BaseModel

from bot.errors import LoopbotError
from bot.feedback.watches import clerk_for
from bot.parts import Parts
from bot.store.flags import note_down, recall
from bot.store.tables import Report
from bot.text import tagged
from bot.triage.labels import ADDRESS

log = logging.getLogger(__name__)

LONGEST = 400


class Phrases(BaseModel):
    """Plain text, to be escaped like any other."""

    how_to_answer: str = "Reply in this thread, and I will take it from there."
    duplicate: str = "Thanks. This has been reported already, so I added you to that report."
    first_report: str = "See the first report"
    fixed: str = "I have a fix for this. It now waits for a person to review it."
    not_merged: str = "The fix still waits for review, so nothing has changed for you yet."
    merged: str = "The fix for this is merged. It may not be released yet."
    if_still_broken: str = "If it is still broken once it is released, say so in this thread."
    reopened: str = "Sorry about that. I have reopened the report with what you wrote."
    source: str = "Source"


async def phrases_for(parts: Parts, report: Report) -> Phrases:
    """English if there is no translation to be had just now."""
    if report.language == "en":
        return Phrases()
    key = f"phrases/{report.language}"
    if (kept := await parts.db.transact(partial(recall, key=key))) is not None:
        return Phrases.model_validate(kept)
    clerk = await clerk_for(parts, report)
    content = f"{tagged('language', report.language)}\n{Phrases().model_dump_json()}"
    try:
        answer = await clerk.ask("translate", content, Phrases, max_tokens=4000)
    except LoopbotError as error:
        log.warning("no translation into %s: %s", report.language, error)
        return Phrases()
    sound = {name: text for name, text in answer if 0 < len(text.strip()) <= LONGEST and not ADDRESS.search(text)}
    await parts.db.transact(partial(note_down, key=key, value=sound))
    return Phrases.model_validate(sound)
