"""Finds where a patch changes what existing tests expect, rather than adding to them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from bot.gates.proof import Edit, Move
from bot.verify.inspection.conftests import parse
from bot.verify.inspection.edits_lines import line_edits
from bot.verify.inspection.edits_python import python_edits
from bot.verify.runners.suites import JAVASCRIPT
from bot.verify.trees import File

DOCTEST = re.compile(r"""^[ \t]*>>>.*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*""", re.M)
TEST_NAME = re.compile(r"""def (test\w*)|\b(?:test|it)\(\s*['"]([^'"\n]+)""")
MOST_RENAMES = 25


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


def follow_moves(files: Sequence[File]) -> tuple[list[File], list[Move]]:
    """The files as if their tests had always had their new places and names, and the moves that this took."""
    found, moves = {file.path: file for file in files}, []
    for old in (file for file in files if file.status == "deleted"):
        added = (file for file in found.values() if file.status == "added")
        if new := next((file for file in added if file.name == old.name or file.after == old.before), None):
            found[new.path] = replace(new, status="modified", before=found.pop(old.path).before)
            moves.append(Move(old.path, new.path))
    for path, file in found.items():
        before, after = ({"".join(name) for name in TEST_NAME.findall(text)} for text in (file.before, file.after))
        for name, other in sorted(product(before - after, after - before))[:MOST_RENAMES]:
            pattern = rf"""(?:(?<=def )|(?<=['"])){re.escape(name)}(?=[('"])"""
            renamed = replace(found[path], before=other.join(re.split(pattern, found[path].before)))
            if len(find_edits(renamed, holds_tests=True)) < len(find_edits(found[path], holds_tests=True)):
                found[path] = renamed
                moves.append(Move(path, path, name, other))
    return list(found.values()), moves


def doctest_edits(file: File) -> list[Edit]:
    before, after = ({" ".join(found.split()) for found in DOCTEST.findall(t)} for t in (file.before, file.after))
    return [Edit(file.path)] if before - after else []
