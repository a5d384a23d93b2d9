"""What a reader sees of Slack's text, blocks and attachments, as plain text. Any shape of input is tolerated."""

import re
from collections.abc import Iterable
from typing import Any

TOKEN = re.compile(r"<([^<>|\s][^<>|]*)(?:\|([^<>]*))?>")
ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*:\S", re.IGNORECASE)
SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)", re.IGNORECASE)
WORD = re.compile(r"[^\W_]+")
SURROGATE = re.compile(r"[\ud800-\udfff]")
# Where blocks keep their words, in reading order. New kinds of block mostly use the same names.
PARTS = ("title", "label", "text", "description", "details", "output", "alt_text", "fields", "elements", "tasks")
DEEPEST = 12


def string(value: Any) -> str:
    return SURROGATE.sub("\ufffd", value) if isinstance(value, str) else ""


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def lines(parts: Iterable[str]) -> str:
    return "\n".join(part.strip("\n") for part in parts if part.strip())


def says(text: str, part: str) -> bool:
    """Whether the text has the part's words already, whatever their markup."""
    return "".join(WORD.findall(part)) in "".join(WORD.findall(text))


def unsaid(text: str, said: str) -> str:
    """The lines of the text whose words are mostly not in what was said."""
    known = set(WORD.findall(said))
    worded = ((line, WORD.findall(line)) for line in text.splitlines())
    return lines(line for line, words in worded if 2 * sum(word not in known for word in words) > len(words))


def _link(url: str, label: str) -> str:
    # Slack makes links of typed words, such as app.py; those go back to the words.
    if label and SCHEME.sub("", url).rstrip("/") == SCHEME.sub("", label).rstrip("/"):
        return label
    return f"{label} ({url})" if label and url else label or url


class Reader:
    """Reads the parts of one message, and notes whom they mention."""

    def __init__(self) -> None:
        self.mentions: list[str] = []
        self._names: dict[str, str] = {}  # of channels and groups: `text` has them, rich text does not

    def mrkdwn(self, text: Any) -> str:
        return unescape(TOKEN.sub(self._token, string(text)))

    def block(self, node: Any, depth: int = 0) -> str:
        if depth > DEEPEST:
            return ""
        if isinstance(node, list):
            return lines(self.block(item, depth + 1) for item in node)
        if not isinstance(node, dict):
            return string(node)
        match node.get("type"):
            case "mrkdwn":
                return self.mrkdwn(node.get("text"))
            case "plain_text":
                return unescape(string(node.get("text")))
            case "rich_text_section":
                return self._run(node)
            case "rich_text_preformatted":
                return f"```\n{self._run(node)}\n```"
            case "rich_text_quote":
                return "\n".join(f"> {line}" for line in self._run(node).splitlines())
            case "rich_text_list":
                return self._list(node)
            case "table":
                rows = node["rows"] if isinstance(node.get("rows"), list) else []
                return lines(" | ".join(self.block(cell, depth + 1) for cell in objects(row)) for row in rows)
            case "button":
                label = _link(string(node.get("url")), self.block(node.get("text"), depth + 1))
                return f"[{label}]" if label else ""
        return lines(self.block(node.get(name), depth + 1) for name in (*PARTS, "accessory"))

    def attachment(self, card: dict[str, Any]) -> str:
        fields = [
            ": ".join(filter(None, (self.mrkdwn(field.get("title")), self.mrkdwn(field.get("value")))))
            for field in objects(card.get("fields"))
        ]
        title = _link(string(card.get("title_link")), self.mrkdwn(card.get("title")))
        text, blocks = self.mrkdwn(card.get("text")), self.block(card.get("blocks"))
        body = lines([title, "" if blocks and says(blocks, text) else text, *fields, blocks])
        pretext, fallback = self.mrkdwn(card.get("pretext")), self.mrkdwn(card.get("fallback"))
        if not body and not says(pretext, fallback):
            body = fallback
        return lines([pretext, self.mrkdwn(card.get("author_name")), body, self.mrkdwn(card.get("footer"))])

    def _token(self, token: re.Match[str]) -> str:
        target, label = token[1], token[2] or ""
        match target[0]:
            case "@":
                return self._mention(target[1:])
            case "#":
                self._names[target[1:]] = label
                return f"#{label or target[1:]}"
            case "!":
                group = target[1:].removeprefix("subteam^")
                self._names[group] = label
                return label or f"@{group}"
        return _link(target, label) if ADDRESS.match(target) else token[0]

    def _mention(self, user: str) -> str:
        if user and user not in self.mentions:
            self.mentions.append(user)
        return f"@{user}"

    def _list(self, node: dict[str, Any]) -> str:
        indent, offset = (value if isinstance(value := node.get(name), int) else 0 for name in ("indent", "offset"))
        return "\n".join(
            "  " * min(max(indent, 0), 8)
            + (f"{number}. " if node.get("style") == "ordered" else "- ")
            + self._run(item)
            for number, item in enumerate(objects(node.get("elements")), offset + 1)
        )

    def _run(self, node: dict[str, Any]) -> str:
        return "".join(map(self._styled, objects(node.get("elements"))))

    def _styled(self, element: dict[str, Any]) -> str:
        text, style = self._element(element), element.get("style")
        if not isinstance(style, dict):
            return text
        # Unlike bold and italics, these two change the meaning.
        return f"`{text}`" if style.get("code") else f"~{text}~" if style.get("strike") else text

    def _element(self, element: dict[str, Any]) -> str:
        def field(name: str) -> str:
            return string(element.get(name))

        match element.get("type"):
            case "user":
                return self._mention(field("user_id"))
            case "channel":
                return f"#{self._names.get(field('channel_id')) or field('channel_id')}"
            case "usergroup" | "broadcast":
                group = field("usergroup_id") or field("range")
                return self._names.get(group) or f"@{group}"
            case "emoji":
                tone = element.get("skin_tone")
                return f":{field('name')}:" + (f":skin-tone-{tone}:" if isinstance(tone, int) else "")
        return _link(field("url"), field("text") or field("fallback") or field("value"))
