"""Finds where a patch changes what existing tests expect, rather than adding to them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from bot.gates.proof import Edit
from bot.verify.conftests import parse
from bot.verify.edits_python import python_edits
from bot.verify.suites import JAVASCRIPT
from bot.verify.trees import File

STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
COMMENT_OR_STRING = re.compile(rf"(?<!\\)//.*|/\*[\s\S]*?\*/|({STRING})")
TOKEN = re.compile(rf"{STRING}|[\w.]+|[^\s,;]")
IMPORT = re.compile(r"""^(import\s[^;'"]*|(const|let|var)\s[^=;]*=\s*require\()['"][^'"]+['"]\)?;?[ \t]*$""", re.M)
TITLE = re.compile(r"""\b(?:test|it)(?:\.\w+)?\(\s*(['"`])(.+?)\1""")
ASSERTS = re.compile(r"assert|expect|should")
DISARMS = re.compile(r"^(if \(.*\) )?(\{ )?(return|continue|break)\b|^(if|while) \(.*\)$|^(assert|expect)[\w.]* = ")
HOOK = re.compile(r"^(before|after)(Each|All)? \(|^(vi|jest|mock)\.(mock|spyOn|method) \(")
DOCTEST = re.compile(r"""^[ \t]*>>>.*(?:\n[ \t]*(?!>>>|\"\"\"|''')\S.*)*""", re.M)


def find_edits(file: File, *, holds_tests: bool) -> list[Edit]:
    if file.status == "added":
        return []
    if file.status == "deleted":
        return [Edit(file.path, deleted=holds_tests, shared=not holds_tests)]
    if file.path.endswith(".py") and (before := parse(file.before)) and (after := parse(file.after)):
        edits = python_edits(file.path, before, after)
    else:
        edits = list(dict.fromkeys(_line_edits(file)))
    return edits if holds_tests else [replace(edit, shared=True) for edit in edits]


def doctest_edits(file: File) -> list[Edit]:
    before, after = ({" ".join(found.split()) for found in DOCTEST.findall(t)} for t in (file.before, file.after))
    return [Edit(file.path)] if before - after else []


def _lines(text: str, *, code: bool) -> list[str]:
    """Lines without what cannot change a test's meaning: layout, comments, and the list of imports."""
    if code:
        text = IMPORT.sub("", COMMENT_OR_STRING.sub(lambda found: found[1] or "", text))
    return [line for raw in text.splitlines() if (line := " ".join(TOKEN.findall(raw)))]


def _line_edits(file: File) -> Iterator[Edit]:
    code = file.path.endswith(JAVASCRIPT)
    old, new = _lines(file.before, code=code), _lines(file.after, code=code)
    titles = {_title(line) for line in new}
    for title in filter(None, map(_title, old)):
        if title not in titles:
            yield Edit(file.path, title, deleted=True)
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = old[start:end], new[new_start:new_end]
        if kind != "equal" and not _adds_only(removed, added, code=code):
            nearest = map(_title, reversed(old[: start + bool(removed)]))
            yield Edit(file.path, next(filter(None, nearest), ""))


def _title(line: str) -> str:
    found = TITLE.search(line.replace(" (", "("))
    return found[2] if found and not re.search(r"\$\{|\\", found[2]) else ""


def _adds_only(removed: list[str], added: list[str], *, code: bool) -> bool:
    if not removed:
        return not code or _stands_alone(added)
    # Rows may join a table that stands on one line.
    tokens = iter(TOKEN.findall(" ".join(added)))
    grown = all(token in tokens for token in TOKEN.findall(" ".join(removed)))
    return grown and "[" in removed[0] and not ASSERTS.search(" ".join(removed)) and (not code or "||" not in added[0])


def _stands_alone(lines: list[str]) -> bool:
    """Whether inserted lines leave those around them as they were: they wrap nothing and jump over nothing."""
    depth = 0
    for line in lines:
        if depth == 0 and (DISARMS.search(line) or HOOK.search(line)):
            return False
        if re.match(r"if \(", line) and depth == 0 and re.search(r"\breturn\b", " ".join(lines)):
            return False
        bare = re.sub(rf"{STRING}|/ [^/]* /", "", line)
        depth += bare.count("{") - bare.count("}")
    return depth == 0
