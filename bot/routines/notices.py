"""Telling one person, or the operator, something that they need to act on."""

import logging

from sqlmodel import Session

from bot.parts import Parts
from bot.routines.lifecycle import living_loops
from bot.slack.content import Content, escape
from bot.slack.outbox import Place, post
from bot.store.database import Work
from bot.store.tables import Inbox

log = logging.getLogger(__name__)


async def after_notice(parts: Parts, item: Inbox) -> Work[None]:
    text = item.payload["text"]
    log.warning("%s", text)

    def send(session: Session) -> None:
        # With nobody named, whoever started the oldest loop is the likeliest to have set the bot up.
        reader = item.payload["person"] or parts.config.access.in_charge
        if reader := reader or next((loop.owner for loop in living_loops(session)), None):
            post(session, item.key, Place(reader), Content(text=f":warning: {escape(text)}"))

    return send
