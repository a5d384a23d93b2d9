"""The shapes that the API answers with a 400."""

import base64
import re
import struct
from typing import Any

from bot.playground.server import Json

PARAMETERS = (
    "cache_control container diagnostics inference_geo metadata output_config service_tier speed stop_sequences "
    "stream system thinking tool_choice tools"
)
TOOL_OPTIONS = (
    "allowed_callers cache_control defer_loading description eager_input_streaming input_examples strict type"
)
# Required keys, then optional ones.
BLOCKS = {
    "text": ("text", "cache_control citations"),
    "image": ("source", "cache_control transformations"),
    "document": ("source", "cache_control citations context title"),
    "thinking": ("thinking signature", ""),
    "tool_use": ("id name input", "cache_control caller toolset_name"),
    "tool_result": ("tool_use_id", "cache_control content is_error status toolset_name"),
}
BLOCKS_BY_PLACE = {
    "system": {"text"},
    "user": {"text", "image", "document", "tool_result"},
    "assistant": {"text", "thinking", "tool_use"},
    "tool_result": {"text", "image", "document"},
}
IMAGE_STARTS = {
    "image/png": b"\x89PNG\r\n\x1a\n",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}
MAX_IMAGE_BYTES = 10 * 2**20
MAX_IMAGE_SIDE = 8000
MAX_OUTPUT_TOKENS = 128_000


class InvalidRequest(Exception):
    pass


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidRequest(message)


def check_keys(value: Any, where: str, required: str, optional: str = "") -> None:
    require(isinstance(value, dict), f"{where}: Input should be an object")
    for key in required.split():
        require(value.get(key) is not None, f"{where}.{key}: Field required")
    for key in value.keys() - {*required.split(), *optional.split()}:
        raise InvalidRequest(f"{where}.{key}: Extra inputs are not permitted")


def check_parameters(body: Any) -> None:
    check_keys(body, "body", "model max_tokens messages", PARAMETERS)
    limit = body["max_tokens"]
    require(isinstance(limit, int) and 1 <= limit <= MAX_OUTPUT_TOKENS, f"max_tokens: must be 1 to {MAX_OUTPUT_TOKENS}")
    require(isinstance(body["messages"], list) and body["messages"], "messages: at least one message is required")
    require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "tool_choice: this model cannot be forced")
    require("budget_tokens" not in body.get("thinking", {}), "thinking.budget_tokens: not supported by this model")
    _check_output_config(body.get("output_config", {}))
    _check_tools(body.get("tools", []))


def _check_output_config(config: Json) -> None:
    check_keys(config, "output_config", "", "effort format")
    require(config.get("effort") in (None, "low", "medium", "high", "xhigh", "max"), "output_config.effort: unknown")
    if config.get("format"):
        check_keys(config["format"], "output_config.format", "type schema")
        closed = config["format"]["schema"].get("additionalProperties") is False
        require(closed, "output_config.format.schema: additionalProperties must be false")


def _check_tools(tools: list[Json]) -> None:
    for index, tool in enumerate(tools):
        if tool.get("type") in (None, "custom"):
            check_keys(tool, f"tools.{index}", "name input_schema", TOOL_OPTIONS)
        require(re.fullmatch(r"[\w-]{1,128}", tool.get("name", ""), re.ASCII), f"tools.{index}.name: invalid")
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: names must be unique")


def checked_blocks(content: Any, place: str, where: str) -> list[Json]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    require(isinstance(blocks, list), f"{where}: Input should be a string or a list")
    for index, block in enumerate(blocks):
        _check_block(block, place, f"{where}.{index}")
    return blocks


def _check_block(block: Any, place: str, where: str) -> None:
    kind = block.get("type") if isinstance(block, dict) else None
    require(kind in BLOCKS_BY_PLACE[place], f"{where}: a block of type {kind} is not allowed in {place} content")
    required, optional = BLOCKS[str(kind)]
    check_keys(block, where, f"type {required}", optional)
    if kind == "text":
        require(str(block["text"]).strip(), f"{where}: text content blocks must contain non-whitespace text")
    elif kind == "image":
        _check_image(block["source"], f"{where}.source")
    elif kind == "tool_result" and block.get("content"):
        checked_blocks(block["content"], "tool_result", f"{where}.content")
    elif kind == "tool_result":
        require(not block.get("is_error"), f"{where}: content cannot be empty if is_error is true")


def _check_image(source: Json, where: str) -> None:
    check_keys(source, where, "type media_type data")
    require(len(source["data"]) <= MAX_IMAGE_BYTES, f"{where}: image exceeds 10 MB")
    try:
        data = base64.b64decode(source["data"], validate=True)
    except ValueError:
        raise InvalidRequest(f"{where}: invalid base64 image data") from None
    start = IMAGE_STARTS.get(source["media_type"])
    require(start and data.startswith(start), f"{where}: the image does not match media type {source['media_type']}")
    if source["media_type"] == "image/png":
        readable = len(data) >= 24 and max(struct.unpack(">II", data[16:24])) <= MAX_IMAGE_SIDE
        require(readable, f"{where}: could not process the image, or a side exceeds {MAX_IMAGE_SIDE} pixels")


def check_pairing(calls: list[str], blocks: list[Json], where: str) -> None:
    """`calls` are the tool call ids of the message before."""
    results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
    require(set(calls) <= set(results), f"{where}: tool_use ids {calls} need tool_result blocks immediately after")
    require(sorted(results) == sorted(calls), f"{where}: unexpected or repeated tool_use_id in tool_result blocks")
    leading = all(block["type"] == "tool_result" for block in blocks[: len(results)])
    require(leading, f"{where}: tool_result blocks must come before any other content")
