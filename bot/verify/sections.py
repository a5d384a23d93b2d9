"""Files that hold a runner's settings among others: pyproject.toml, setup.cfg, tox.ini and package.json."""

import json
import re
import tomllib
from collections.abc import Collection
from typing import Any

import tomlkit

from bot.verify.trees import File, json_object

SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
PLUGIN_TABLES = (("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11"))


def restore_sections(file: File, tools: Collection[str]) -> str | None:
    """The patched file with the base's sections for these tools, or None if it has them already."""
    if file.name == "package.json":
        return _restore_json(file, tools)
    return _restore_toml(file, tools) if file.name == "pyproject.toml" else _restore_ini(file, tools)


def _restore_json(file: File, tools: Collection[str]) -> str | None:
    before, after = json_object(file.before), json_object(file.after)
    changed = [key for key in tools if before.get(key) != after.get(key)]
    kept = {key: value for key, value in after.items() if key not in changed}
    return json.dumps(kept | {key: before[key] for key in changed if key in before}, indent=2) if changed else None


def _restore_toml(file: File, tools: Collection[str]) -> str | None:
    try:
        before, after = tomllib.loads(file.before), tomllib.loads(file.after)
    except tomllib.TOMLDecodeError:
        return file.before
    tables = [*PLUGIN_TABLES, *(("tool", tool) for tool in tools)]
    changed = [table for table in tables if _look_up(before, table) != _look_up(after, table)]
    for table in changed:
        holder = after
        for key in table[:-1]:
            if not isinstance(holder.get(key), dict):
                holder[key] = {}
            holder = holder[key]
        holder.pop(table[-1], None)
        if (value := _look_up(before, table)) is not None:
            holder[table[-1]] = value
    return tomlkit.dumps(after) if changed else None


def _look_up(found: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _restore_ini(file: File, tools: Collection[str]) -> str | None:
    def frozen(section: str) -> bool:
        header = re.match(r"\s*\[\s*(?:tool:)?([A-Za-z0-9_]+)", section)
        return bool(header and header[1] in {*tools, "DEFAULT"}) or "pytest11" in section

    def settings(sections: list[str]) -> list[str]:
        lines = (line.strip() for section in filter(frozen, sections) for line in section.splitlines())
        return [line for line in lines if line and not line.startswith(("#", ";"))]

    before, after = (
        re.split(r"^(?=[ \t]*\[[^\]\n]+\]\s*(?:[#;].*)?$)", t, flags=re.M) for t in (file.before, file.after)
    )
    if settings(before) == settings(after):
        return None
    return "\n".join([*(section for section in after if not frozen(section)), *filter(frozen, before)])
