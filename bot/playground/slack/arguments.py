"""Reading a Web API call's arguments, refusing it, and paging its answer."""

import base64
import json
from collections.abc import Mapping

from aiohttp import web

from bot.playground.server import Json

JSON_ARGUMENTS = ("attachments", "blocks", "files", "metadata", "view")


class Refused(Exception):
    """Becomes HTTP 200 with `ok: false`."""

    def __init__(self, error: str, detail: str = "", **extra: object) -> None:
        super().__init__(f"{error}: {detail}" if detail else error)
        self.body: Json = {"ok": False, "error": error, **extra}
        if detail:
            self.body["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}


def require(condition: object, error: str, detail: str = "") -> None:
    if not condition:
        raise Refused(error, detail)


async def read_arguments(request: web.Request) -> Json:
    raw = await request.read()
    is_json = raw and request.content_type == "application/json"
    body: Mapping[str, object] = json.loads(raw) if is_json else await request.post()
    return {name: _decoded(name, value) for name, value in {**request.query, **body}.items() if value is not None}


def _decoded(name: str, value: object) -> object:
    try:
        return json.loads(value) if name in JSON_ARGUMENTS and isinstance(value, str) else value
    except ValueError:
        return value


def flag(args: Json, name: str) -> bool:
    return args.get(name) in (True, "1", "true", "True")


def page(keys: list[str], args: Json, default: int, most: int) -> tuple[list[str], Json]:
    """One page of keys, and the fields that lead to the next. A cursor goes stale when its item is deleted."""
    try:
        start = keys.index(base64.b64decode(args["cursor"]).decode()) if args.get("cursor") else 0
    except ValueError:
        raise Refused("invalid_cursor") from None
    end = start + min(int(args.get("limit") or 0) or default, most)
    cursor = base64.b64encode(keys[end].encode()).decode() if end < len(keys) else ""
    return keys[start:end], {"has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}
