"""Building messages in which text from Slack, a person or a model never pings or becomes markup by accident."""

import re
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel

from bot.slack.markdown import inert_parts
from bot.slack.plain import string
from bot.text import clip

TEXT_LIMIT = 3000
PREFORMATTED_LIMIT = 3 * TEXT_LIMIT - 100  # with room to say what is left out
CONTEXT_ITEMS = 10
BUTTONS_IN_A_ROW = 25
LABEL_LIMIT = 75
ACTION_ID_LIMIT = 255
VALUE_LIMIT = 2000
ID = re.compile(r"[A-Z][A-Z0-9_]+")
UNFINISHED = re.compile(r"<[^<>]*\Z|&[a-z]{0,3}\Z")

Block = dict[str, Any]


class Content(BaseModel):
    text: str  # mrkdwn: the notification, or the whole message when there are no blocks
    blocks: list[Block] = []


@dataclass(frozen=True)
class Button:
    label: str
    action_id: str
    value: str
    style: Literal["primary", "danger"] | None = None


def escape(text: str) -> str:
    return string(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(text: str) -> str:
    """Inline code. mrkdwn cannot escape a backtick, so a look-alike stands in."""
    text = " ".join(text.replace("`", "ˋ").split())
    return f"`{escape(text)}`" if text else ""


def link(url: str, label: str) -> str:
    label = escape(" ".join(label.split()))
    if not url.lower().startswith(("https://", "http://")):
        return f"{label} ({escape(url)})" if label else escape(url)
    target = escape(quote(string(url), safe="%/:?#[]@!$&'()*+,;="))
    return f"<{target}|{label}>" if label else f"<{target}>"


def person(id: str) -> str:
    """A deliberate mention."""
    return f"<@{id}>" if ID.fullmatch(id) else escape(id)


def channel(id: str) -> str:
    return f"<#{id}>" if ID.fullmatch(id) else escape(id)


def section(mrkdwn: str) -> list[Block]:
    return [{"type": "section", "text": text} for text in _text_objects(mrkdwn)]


def context(mrkdwn: str) -> list[Block]:
    return [{"type": "context", "elements": row} for row in _rows(_text_objects(mrkdwn), CONTEXT_ITEMS)]


def preformatted(text: str) -> list[Block]:
    """Plain text exactly as it is. Of a very long one, the head and the tail."""
    text = clip(string(text).strip("\n"), PREFORMATTED_LIMIT)
    boxes = [
        {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": piece}]}
        for piece in split(text, TEXT_LIMIT)
    ]
    return [{"type": "rich_text", "elements": [box]} for box in boxes]


def buttons(*choices: Button) -> list[Block]:
    """Rows of buttons. Slack wants an action id once in a row, so a repeated one starts the next."""
    rows: list[list[Block]] = []
    for choice in choices:
        if not rows or len(rows[-1]) == BUTTONS_IN_A_ROW or any(b["action_id"] == choice.action_id for b in rows[-1]):
            rows.append([])
        rows[-1].append(_button(choice))
    return [{"type": "actions", "elements": row} for row in rows]


def card(mrkdwn: str, *choices: Button, heading: str = "") -> Content:
    """Some words with buttons under them. The heading, or else the words, is what a notification shows."""
    return Content(text=heading or mrkdwn, blocks=section(mrkdwn) + buttons(*choices))


def markdown(text: str) -> list[Content]:
    """Untrusted Markdown, such as a model's answer, as messages. Blank text gives none."""
    return [
        Content(text=shorten(escape(part), TEXT_LIMIT), blocks=[{"type": "markdown", "text": part}])
        for part in inert_parts(string(text))
    ]


def split(mrkdwn: str, limit: int) -> list[str]:
    """Pieces of at most `limit` characters, parted at a line or a word and never inside an entity or a token."""
    pieces, start = [], 0
    while len(mrkdwn) - start > limit:
        piece = mrkdwn[start : start + limit]
        for gap in ("\n", " "):
            if (end := piece.rfind(gap)) > limit // 2:
                piece = piece[: end + 1]
                break
        piece = UNFINISHED.sub("", piece) or piece
        pieces.append(piece)
        start += len(piece)
    return [piece for piece in [*pieces, mrkdwn[start:]] if piece.strip()]


def shorten(mrkdwn: str, limit: int) -> str:
    mrkdwn = mrkdwn.strip()
    return mrkdwn if len(mrkdwn) <= limit else split(mrkdwn[: limit + 1], limit - 1)[0].rstrip() + "…"


def _text_objects(mrkdwn: str) -> list[Block]:
    return [{"type": "mrkdwn", "text": piece, "verbatim": True} for piece in split(mrkdwn, TEXT_LIMIT)]


def _rows(items: list[Block], size: int) -> list[list[Block]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _button(choice: Button) -> Block:
    if len(choice.action_id) > ACTION_ID_LIMIT or len(choice.value) > VALUE_LIMIT:
        raise ValueError(f"The button {choice.label!r} carries more than Slack allows; store it and pass its id.")
    label = {"type": "plain_text", "text": shorten(string(choice.label), LABEL_LIMIT) or "…"}
    fields = {"type": "button", "text": label, "action_id": choice.action_id, "value": choice.value}
    return {name: value for name, value in (fields | {"style": choice.style}).items() if value}
