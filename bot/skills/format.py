"""Reading a SKILL.md. Keys that other tools define are passed over."""

import re
from collections.abc import Callable
from typing import TypeVar

import yaml
from pydantic import BaseModel

from bot import limits, values
from bot.errors import LoopbotError, UsageError

T = TypeVar("T")
Fields = dict[str, yaml.Node]

LONGEST_NAME = 64
LONGEST_FRONT_MATTER = 16 * limits.KB
FRONT_MATTER = re.compile(r"(\s*)---[ \t]*(\n(?:.*?\n)??)---[ \t]*(?:\n|\Z)", re.DOTALL)
# Other tools take these as they are typed, though YAML would stop at a colon or a bracket in them.
FREE_TEXT = re.compile(
    r"""^(description|argument-hint|when_to_use|globs|paths):[ \t]+"""
    r"""(?![\s"'>|{]|\[[^\]\n]*$)(.*(?:\n +(?![\w-]+:\s)\S.*)*)""",
    re.MULTILINE,
)
# In a shell command, `#`, `: ` and `[ ` are not YAML's.
COMMAND = re.compile(r"""^( +check):[ \t]+(?![\s"'>|]|\[\S)(?:`([^`\n]*)`|“(.*)”|(.*\S))[ \t]*$""", re.MULTILINE)


class BrokenSkill(LoopbotError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class Terms(BaseModel):
    """What a skill asks of a run that uses it."""

    name: str
    check: str | None = None
    rounds: int | None = None
    budget: float | None = None


class Skill(BaseModel):
    terms: Terms
    description: str
    body: str
    only_by_name: bool  # a person may name it, but the model is not told of it


def read_skill(data: bytes, folder_name: str) -> Skill:
    text = _text(data)
    if not (found := FRONT_MATTER.match(text)):
        raise BrokenSkill(1, "it must start with `name:` and `description:` between two lines of `---`.")
    fields = _fields(
        _compose("\n" * found[1].count("\n") + found[2].replace("\N{NO-BREAK SPACE}", " ")), "the front matter"
    )
    if not (description := " ".join((_value(fields, "description", str) or "").split())):
        raise BrokenSkill(_line(fields.get("description")), "it needs a `description:` that says when to use it.")
    metadata = _fields(fields.get("metadata"), "metadata")
    terms = Terms(
        name=_value(fields, "name", slug) or slug(folder_name),
        check=_value(metadata, "check", str),
        rounds=_value(metadata, "rounds", lambda typed: values.count(typed, "rounds", 1000)),
        budget=_value(metadata, "budget", lambda typed: values.amount(typed, "budget")),
    )
    hidden = _value(fields, "disable-model-invocation", str.lower) == "true"
    return Skill(terms=terms, description=description, body=text[found.end() :].strip(), only_by_name=hidden)


def slug(name: str) -> str:
    """A name becomes a folder, so "PDF Tools" is pdf-tools."""
    return re.sub(r"\W+", "-", name.lower())[:LONGEST_NAME].strip("-") or "skill"


def _text(data: bytes) -> str:
    if len(data) > limits.SKILL:
        cause = f"it passes the limit of {limits.SKILL // limits.KB} KB here. Move detail to files beside it."
        raise BrokenSkill(data.count(b"\n", 0, limits.SKILL) + 1, cause)
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BrokenSkill(data.count(b"\n", 0, error.start) + 1, "this is not UTF-8. Save it as UTF-8.") from None


def _compose(front_matter: str) -> yaml.Node | None:
    """Nodes know their lines, and keep `no` and `1.10` as text."""
    if len(front_matter) > LONGEST_FRONT_MATTER:
        raise BrokenSkill(1, f"its front matter is over {LONGEST_FRONT_MATTER // limits.KB} KB. Shorten it.")
    quoted = COMMAND.sub(_quoted, FREE_TEXT.sub(_quoted, front_matter))
    try:
        node: yaml.Node | None = yaml.compose(quoted, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        # An open quote or bracket is noticed only later than it stands.
        mark = error.problem_mark if "block" in (error.context or "block") else error.context_mark or error.problem_mark
        raise BrokenSkill(mark.line + 1 if mark else 1, f"this is not valid YAML ({error.problem}).") from None
    except yaml.reader.ReaderError as error:
        raise BrokenSkill(quoted.count("\n", 0, error.position) + 1, "remove the control character.") from None
    except RecursionError:
        raise BrokenSkill(1, "its front matter is nested too deeply.") from None
    return node


def _quoted(found: re.Match[str]) -> str:
    return "{}: '{}'".format(found[1], found[found.lastindex or 0].replace("'", "''"))


def _fields(node: yaml.Node | None, what: str) -> Fields:
    if isinstance(node, yaml.MappingNode):
        return {key.value.lower(): value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
    if node and node.value:
        raise BrokenSkill(_line(node), f"{what} must be lines of `key: value`.")
    return {}


def _value(fields: Fields, key: str, read: Callable[[str], T]) -> T | None:
    if not (node := fields.get(key)):
        return None
    if not isinstance(node, yaml.ScalarNode):
        raise BrokenSkill(_line(node), f"{key} must be one piece of text. Put it in quotes.")
    try:
        return read(node.value.strip()) if node.value.strip() else None
    except UsageError as error:
        raise BrokenSkill(_line(node), str(error)) from None


def _line(node: yaml.Node | None) -> int:
    return node.start_mark.line + 1 if node else 1
