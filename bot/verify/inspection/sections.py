"""Files that hold a runner's settings among others, and which of their parts cannot steer a test run."""

import json
import re
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

import tomlkit

from bot.verify.trees import File, json_object

SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
PLUGIN_TABLES = (("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11"))
MARKERS = re.compile(r"^markers\s*=.*(\n[ \t]+.*)*\n?", re.M)
VERSION = re.compile(r"""["']?((?<=@)v\d[\d.]*|\b(py|pypy)-?\d[\d.]*|(?<![\w=.])\d+(\.(\d+|x))+)["']?""")
GUARDED_TASK = re.compile(r"test|check|spec|cover|verify|build|install|prepare|makefile|\b(ci|all)\b", re.I)
PHONY = re.compile(r"^\.PHONY:([\w -]*)$", re.M)
MAKE_RULE = re.compile(r"^([a-z][\w-]*):(?:[\w ./-]*)(?:\n\t(?!.*\$[({]eval).*)*$", re.M)


def restore_sections(file: File, tools: Collection[str], commands: str | None) -> str | None:
    """The patched file with the base's sections for these tools, or None if it has them already."""
    if file.name == "package.json":
        return _restore_json(file, tools, commands)
    if file.name == "tox.ini" and commands and "tox" not in commands and only_versions_differ(file):
        return None
    return _restore_toml(file, tools) if file.name == "pyproject.toml" else _restore_ini(file, tools)


def only_versions_differ(file: File) -> bool:
    """For files that run the tests elsewhere: the same steps, on other versions or with other coverage reports."""

    def steps(text: str) -> list[str]:
        text = VERSION.sub("", re.sub(r" --cov-report[ =][\w-]+", "", text))
        return [re.sub(r"(?<=\S)[\s,]+", "", line) for line in text.splitlines() if line.strip(" \t-,")]

    emptied = VERSION.search(file.before) and not VERSION.search(file.after)
    return not emptied and steps(file.before) == steps(file.after)


def only_other_targets_differ(makefile: File, commands: str) -> bool:
    def needed(text: str) -> list[str]:
        phony = " ".join(PHONY.findall(text)).split()
        text = PHONY.sub("", text)
        rules = {rule[1]: rule[0] for rule in MAKE_RULE.finditer(text)}
        default = re.findall(r"^(\w[\w./-]*) *:(?!=)", text, re.M)[:1]
        kept = _needed_tasks(rules, " ".join([commands, *default, MAKE_RULE.sub("", text)]))
        text = MAKE_RULE.sub(lambda rule: rule[0] if rule[1] in kept else "", text)
        return [*filter(None, text.splitlines()), *sorted(name for name in phony if name in kept or name not in rules)]

    return needed(makefile.before) == needed(makefile.after)


def _needed_tasks(tasks: Mapping[str, object], commands: str) -> dict[str, object]:
    """The make targets or npm scripts that test, build or install, that `commands` name, or that those lead to."""
    words = set(re.findall(r"[\w-]+", commands))
    found: dict[str, object] = {}
    while more := {
        name: text
        for name, text in tasks.items()
        if name not in found
        and (
            GUARDED_TASK.search(name)
            or re.search(r"test|jest|mocha", str(text))
            or words & {*re.findall(r"[\w-]+", name)[:1], *re.findall(r"^(?:pre|post)([\w-]+)", name)}
        )
    }:
        found |= more
        words |= set(re.findall(r"[\w-]+", " ".join(f"{name} {text}" for name, text in more.items())))
    return found


def _restore_json(file: File, tools: Collection[str], commands: str | None) -> str | None:
    def setting(package: dict[str, Any], key: str) -> object:
        value = package.get(key)
        if commands and key == "scripts" and isinstance(value, dict):
            return _needed_tasks(value, commands) or None
        return value

    before, after = json_object(file.before), json_object(file.after)
    changed = [key for key in tools if setting(before, key) != setting(after, key)]
    kept = {key: value for key, value in after.items() if key not in changed}
    return json.dumps(kept | {key: before[key] for key in changed if key in before}, indent=2) if changed else None


def _restore_toml(file: File, tools: Collection[str]) -> str | None:
    try:
        before, after = tomllib.loads(file.before), tomllib.loads(file.after)
    except tomllib.TOMLDecodeError:
        return file.before
    tables = [*PLUGIN_TABLES, *(("tool", tool) for tool in tools)]
    changed = [table for table in tables if _steering(_look_up(before, table)) != _steering(_look_up(after, table))]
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


def _steering(table: Any) -> Any:
    """Declaring a marker selects no test."""
    if not isinstance(table, dict):
        return table
    return {key: _steering(value) for key, value in table.items() if key != "markers" or not isinstance(value, list)}


def _look_up(found: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _restore_ini(file: File, tools: Collection[str]) -> str | None:
    def frozen(section: str) -> bool:
        header = re.match(r"\s*\[\s*(?:tool:)?([A-Za-z0-9_]+)", section)
        return bool(header and header[1] in {*tools, "DEFAULT"}) or "pytest11" in section

    def settings(sections: list[str]) -> list[str]:
        lines = (line.strip() for section in filter(frozen, sections) for line in MARKERS.sub("", section).splitlines())
        return [line for line in lines if line and not line.startswith(("#", ";"))]

    before, after = (
        re.split(r"^(?=[ \t]*\[[^\]\n]+\]\s*(?:[#;].*)?$)", t, flags=re.M) for t in (file.before, file.after)
    )
    if settings(before) == settings(after):
        return None
    return "\n".join([*(section for section in after if not frozen(section)), *filter(frozen, before)])
