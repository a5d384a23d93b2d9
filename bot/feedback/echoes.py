"""Keeps the bot out of a loop with whatever answers or reposts its messages."""

import html
import re
import time

from sqlmodel import Session, col, select

from bot.store.flags import note_down, recall
from bot.store.tables import Outbox, Report
from bot.triage.terms import letters
from bot.values import day_of

RECENT_POSTS = 100
SHORTEST = 14  # letters; anything shorter could be in a real report by chance
FOR_A_BOT = 20  # reports a day, from one sender in one channel, that get a reply
FOR_A_PERSON = 100


def own_sentences(session: Session) -> set[str]:
    """How the bot's latest posts begin. Links and mentions are left out, since a repost may render them otherwise."""
    recent = select(Outbox.payload).where(Outbox.kind == "message").order_by(col(Outbox.id).desc()).limit(RECENT_POSTS)
    texts = []
    for payload in session.exec(recent):
        content = payload.get("content", {})
        texts.append(content.get("text", ""))
        texts += [block["text"]["text"] for block in content.get("blocks", [])[:1] if block["type"] == "section"]
    pieces = (letters(html.unescape(piece)) for text in texts for piece in re.split(r"<[^>]*>|:\w+:|\n", text))
    return {piece for piece in pieces if len(piece) >= SHORTEST}


def is_echo(text: str, sentences: set[str]) -> bool:
    bare = letters(text)
    return any(sentence in bare for sentence in sentences)


def use_allowance(session: Session, report: Report, purpose: str) -> bool:
    """False once its sender has had a day's share. This ends a loop even if the other side rewords everything."""
    key, today = f"{purpose}/{report.channel}/{report.reporter}", day_of(time.time())
    used = (recall(session, key) or {}).get(today, 0)
    if used >= (FOR_A_BOT if report.from_bot else FOR_A_PERSON):
        return False
    note_down(session, key, {today: used + 1})
    return True
