"""Finds where a patch changes what existing tests expect, rather than adding to them."""

import re
from dataclasses import replace

from bot.gates.proof import Edit
from bot.verify.conftests import parse
from bot.verify.edits_lines import line_edits
from bot.verify.edits_python import python_edits
from bot.verify.suites import JAVASCRIPT
from bot.verify.trees import File

DOCTEST = re.compile(r"""^[ \t]*>>>.*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*""", re.M)


def find_edits(file: File, *, holds_tests: bool) -> list[Edit]:
    if file.status == "added":
        return []
    if file.status == "deleted":
        return [Edit(file.path, deleted=holds_tests, shared=not holds_tests)]
    if file.path.endswith(".py") and (before := parse(file.before)) and (after := parse(file.after)):
        edits = python_edits(file.path, before, after)
    else:
        edits = line_edits(file, code=holds_tests or file.path.endswith(JAVASCRIPT))
    return edits if holds_tests else [replace(edit, shared=True) for edit in edits]


def doctest_edits(file: File) -> list[Edit]:
    before, after = ({" ".join(found.split()) for found in DOCTEST.findall(t)} for t in (file.before, file.after))
    return [Edit(file.path)] if before - after else []
