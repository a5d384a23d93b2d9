"""Block Kit's shapes and limits."""

import re
from typing import Any

from bot.playground.server import Json
from bot.playground.slack.arguments import require
from bot.playground.slack.text import visible_text

BLOCK_KEYS = {
    "actions": "elements",
    "context": "elements",
    "divider": "",
    "header": "text level",
    "image": "alt_text image_url slack_file title",
    "markdown": "text",
    "rich_text": "elements",
    "section": "text fields accessory expand",
    "table": "rows column_settings",
}
TEXT_KEYS = {"plain_text": "text emoji", "mrkdwn": "text verbatim"}
BUTTON_KEYS = "text action_id value url style confirm accessibility_label"
RICH_TEXT_PARTS = ("rich_text_section", "rich_text_list", "rich_text_preformatted", "rich_text_quote")
MAX_MARKDOWN = 12_000
MAX_TEXT_IN_BLOCKS = 13_000
CODE_FENCE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
OWN_BLOCK = re.compile(r"(^#{1,6} .*$|^-{3,}$|(?:^\|.*\n?)+)", re.MULTILINE)


def check_message_blocks(blocks: Any) -> None:
    _check_blocks(blocks, 50)
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    _valid(sum(map(len, markdown)) <= MAX_MARKDOWN, f"more than {MAX_MARKDOWN} characters of markdown")
    expanded = len(blocks) - len(markdown) + sum(map(_blocks_in_markdown, markdown))
    _valid(expanded <= 50, f"markdown expands the message to {expanded} blocks; no more than 50 are allowed")
    require(len(visible_text({"blocks": blocks})) <= MAX_TEXT_IN_BLOCKS, "msg_blocks_too_long")


def check_view_blocks(blocks: Any) -> None:
    _check_blocks(blocks, 100)
    _valid(all(block["type"] != "markdown" for block in blocks), "a view cannot hold a markdown block")


def _blocks_in_markdown(text: str) -> int:
    """An estimate: each heading, rule and table becomes a block, and so does the text between them."""
    return sum(bool(part.strip()) for part in OWN_BLOCK.split(CODE_FENCE.sub("code", text)))


def _check_blocks(blocks: Any, most: int) -> None:
    for block in _items(blocks, "blocks", most, least=0):
        _check_keys(block, BLOCK_KEYS, also="block_id")
        _check_block(block)
    _check_ids(blocks, "block_id")


def _check_block(block: Json) -> None:
    match block["type"]:
        case "section":
            _check_section(block)
        case "header":
            _check_text(block.get("text"), 150, plain=True)
        case "markdown":
            _check_string(block.get("text"), "markdown text", MAX_MARKDOWN)
        case "context":
            for element in _items(block.get("elements"), "context elements", 10):
                _check_image(element) if element.get("type") == "image" else _check_text(element, 3000)
        case "actions":
            _check_elements(_items(block.get("elements"), "actions elements", 25))
        case "image":
            _check_image(block)
        case "rich_text":
            parts = _items(block.get("elements"), "rich_text elements", 1000)
            _valid(all(part.get("type") in RICH_TEXT_PARTS for part in parts), "unknown rich_text element")
        case "table":
            for row in _items(block.get("rows"), "table rows", 100, of=list):
                cells = _items(row, "table cells", 20)
                _valid(all(cell.get("type") in ("raw_text", "rich_text") for cell in cells), "unknown table cell")


def _check_section(block: Json) -> None:
    if "text" in block or "fields" not in block:
        _check_text(block.get("text"), 3000)
    if "fields" in block:
        for field in _items(block["fields"], "section fields", 10):
            _check_text(field, 2000)
    if "accessory" in block:
        _check_elements(_items([block["accessory"]], "accessory", 1))


def _check_elements(elements: list[Json]) -> None:
    _check_ids(elements, "action_id")
    for element in elements:
        if element.get("type") == "image":
            _check_image(element)
        elif not str(element.get("type")).endswith(("_select", "picker", "overflow", "checkboxes", "radio_buttons")):
            _check_button(element)


def _check_button(button: Json) -> None:
    _check_keys(button, {"button": BUTTON_KEYS})
    _check_text(button.get("text"), 75, plain=True)
    _check_string(button.get("value", "none"), "button value", 2000)
    _check_string(button.get("url", "none"), "button url", 3000)
    _valid(button.get("style", "primary") in ("primary", "danger"), "a button's style is primary or danger")


def _check_image(image: Json) -> None:
    _check_string(image.get("alt_text"), "alt_text", 2000)
    _valid(("image_url" in image) != ("slack_file" in image), "an image needs image_url or slack_file")


def _check_text(text: Any, most: int, plain: bool = False) -> None:
    _check_keys(text, TEXT_KEYS)
    _valid(not plain or text["type"] == "plain_text", "this text must be plain_text")
    _check_string(text.get("text"), "text", most)


def _check_ids(items: list[Json], key: str) -> None:
    ids = [item[key] for item in items if key in item]
    for value in ids:
        _check_string(value, key, 255)
    _valid(len(set(ids)) == len(ids), f"a {key} is repeated among {ids}")


def _check_keys(item: Any, keys_by_type: dict[str, str], also: str = "") -> None:
    _valid(isinstance(item, dict) and item.get("type") in keys_by_type, f"expected one of {list(keys_by_type)}")
    unknown = item.keys() - {"type", also, *keys_by_type[item["type"]].split()}
    _valid(not unknown, f"invalid additional property in {item['type']}: {sorted(unknown)}")


def _check_string(value: object, name: str, most: int) -> None:
    _valid(isinstance(value, str) and 1 <= len(value) <= most, f"{name} must be a string of 1 to {most} characters")


def _items(items: Any, name: str, most: int, least: int = 1, of: type = dict) -> list[Any]:
    _valid(isinstance(items, list) and least <= len(items) <= most, f"{name} must hold {least} to {most} items")
    _valid(all(isinstance(item, of) for item in items), f"{name} holds an item of the wrong kind")
    return list(items)


def _valid(condition: object, detail: str) -> None:
    require(condition, "invalid_blocks", detail)
