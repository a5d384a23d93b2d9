"""The few sentences that a reporter is told, in the reporter's language.

Each language is translated once and kept. The request holds nobody's words, so no report can shape the result.
"""

import logging
import re
from functools import partial

from pydantic import BaseModel
from sqlmodel import Session

from bot.errors import LoopbotError
from bot.model.accounts import Account
from bot.model.answers import ask
from bot.model.client import Model
from bot.model.request import Request
from bot.prompts import Prompts
from bot.store.database import Database, insert_once
from bot.store.tables import Flag, Report
from bot.text import tagged

log = logging.getLogger(__name__)

LONGEST = 400
ADDRESS = re.compile(r"(?i)\b[a-z][a-z0-9+.-]*://\S*|\bwww\.\S+")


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


async def phrases_for(db: Database, model: Model, prompts: Prompts, report: Report) -> Phrases:
    """English if there is no translation to be had just now. The report's watch pays for the first."""
    if report.language == "en":
        return Phrases()
    key = f"phrases/{report.language}"
    if kept := await db.transact(lambda session: session.get(Flag, key)):
        return Phrases.model_validate(kept.value)
    content = f"{tagged('language', report.language)}\n{Phrases().model_dump_json()}"
    messages = [{"role": "user", "content": content}]
    request = Request("translation", model.models.small, prompts.system("translate"), messages, 4000)
    try:
        answer = await ask(partial(model.call, Account(db.transact, loop_id=report.loop_id)), request, Phrases)
    except LoopbotError as error:
        log.warning("no translation into %s: %s", report.language, error)
        return Phrases()
    sound = {name: text for name, text in answer if 0 < len(text.strip()) <= LONGEST and not ADDRESS.search(text)}

    def keep(session: Session) -> Phrases:
        insert_once(session, Flag(key=key, value=sound))
        return Phrases.model_validate(session.get_one(Flag, key).value)

    return await db.transact(keep)
