"""What a message shows its readers, and whom it notifies."""

import re
from collections.abc import Iterator

from bot.playground.server import Json

MENTION = re.compile(r"<(?:@|!subteam\^|!(?=(?:channel|here|everyone)[|>]))(\w+)(?:\|[^>]*)?>")
BARE_MENTION = re.compile(r"(?<!\w)@(channel|here|everyone)\b")
MENTION_ELEMENTS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}


def nodes(tree: object) -> Iterator[Json]:
    """Every object in a tree of blocks, in reading order."""
    if isinstance(tree, dict):
        yield tree
        yield from nodes(list(tree.values()))
    elif isinstance(tree, list):
        for branch in tree:
            yield from nodes(branch)


def buttons(message: Json) -> list[Json]:
    return [node for node in nodes(message.get("blocks")) if node.get("type") == "button"]


def visible_text(message: Json) -> str:
    """The text of a message's or a view's blocks, or its `text` when it has none. Markup stays as written."""
    if not message.get("blocks"):
        return _unescape(message.get("text", ""))
    texts = (node for node in nodes(message["blocks"]) if isinstance(node.get("text"), str))
    return "\n".join(_unescape(node["text"]) if node.get("type") == "mrkdwn" else node["text"] for node in texts)


def mentioned(message: Json, link_names: bool = False) -> list[str]:
    """User ids, group ids, "channel", "here" and "everyone". Markdown blocks count, in case they notify."""
    text = message.get("text", "")
    found = MENTION.findall(text) + (BARE_MENTION.findall(text) if link_names else [])
    for node in nodes([message.get("blocks"), message.get("attachments")]):
        kind = node.get("type")
        if kind in (None, "mrkdwn", "markdown"):
            found += MENTION.findall(str(node.get("text", "")))
        if kind == "mrkdwn" and not node.get("verbatim"):
            found += BARE_MENTION.findall(node["text"])
        if kind in MENTION_ELEMENTS:
            found.append(node[MENTION_ELEMENTS[kind]])
    return list(dict.fromkeys(found))


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
