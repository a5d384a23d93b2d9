"""Reads a results file into cases whose ids are unique, and the same from run to run."""

import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any
from xml.etree import ElementTree

from bot.gates.proof import Case, Outcome
from bot.text import clip
from bot.verify.runners.suites import Plan
from bot.verify.trees import inside

ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
JUNIT_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}
JSON_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


def excerpt(text: str, size: int = 4000) -> str:
    return ANSI.sub("", clip(text, size)).strip()


def by_id(cases: Iterable[Case]) -> dict[str, Case]:
    """Tests that share a name are numbered in the order in which they ran."""
    seen: Counter[str] = Counter()
    found = {}
    for case in cases:
        seen[case.id] += 1
        mark = f" #{seen[case.id]}" if seen[case.id] > 1 else ""
        found[case.id + mark] = replace(case, id=case.id + mark, name=case.name and case.name + mark) if mark else case
    return found


class Reader:
    """Slow on a large file, so call it in a thread. Raises ValueError for a malformed one."""

    def __init__(self, plan: Plan, root: str, files: Collection[str]) -> None:
        self.plan = plan
        self.root = root
        self.files = files
        self.places: dict[str, tuple[str, list[str]]] = {}

    def read(self, data: bytes, *, as_json: bool) -> list[Case]:
        try:
            return list(self._json(data) if as_json else self._junit(data))
        except (ElementTree.ParseError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(str(error)) from None

    def _case(self, file: str, name: str, outcome: Outcome, text: str) -> Case:
        name = ADDRESS.sub("0x", name).replace(self.root, "")
        place = file or self.plan.folder.removeprefix(".")
        text = excerpt(text.replace(f"file://{self.root}/", "").replace(f"{self.root}/", "")) if text else ""
        return Case("::".join(filter(None, (place, name))), file, name, outcome, text)

    def _json(self, data: bytes) -> Iterator[Case]:
        # With a hook the decoder lets other threads run.
        report: Any = json.loads(data, object_hook=lambda found: found)
        for result in sorted(report["testResults"], key=lambda result: str(result["name"])):
            file, tests = self._file(result["name"]) or str(result["name"]), result["assertionResults"]
            for test in tests:
                name = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]])) or "(unnamed)"
                text = "\n".join(test.get("failureMessages") or [])
                yield self._case(file, name, JSON_OUTCOMES.get(test["status"], "skipped"), text)
            if result["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
                yield self._case(file, "", "error", result.get("message", ""))

    def _junit(self, data: bytes) -> Iterator[Case]:
        if b"<!ENTITY" in data.partition(b"<testsuite")[0]:
            raise ValueError("it declares XML entities")
        # Piece by piece, since parsing in one call would hold the interpreter's lock throughout.
        tag = ""
        for _, element in ElementTree.iterparse(io.BytesIO(data)):
            tag = element.tag
            if tag == "testcase":
                yield self._testcase(element)
                element.clear()
        if tag not in ("testsuite", "testsuites"):
            raise ValueError("it is not JUnit XML")

    def _testcase(self, element: ElementTree.Element) -> Case:
        group, name = element.get("classname", ""), element.get("name", "")
        tag = next((tag for tag in JUNIT_OUTCOMES if element.find(tag) is not None), "")
        outcome = JUNIT_OUTCOMES.get(tag, "passed")
        text = "\n".join(found.text or found.get("message", "") for found in element.findall(tag)) if tag else ""
        if not name and not tag:  # what pytest leaves of a test that ended the run
            return self._case("", "(unnamed)", "error", "The run ended inside a test.")
        if name == group or not group:
            file, classes = self._place(name)
            if file and not classes and not self.plan.runner and tag != "error":  # a script that runs file by file
                return replace(self._case(file, "", outcome, text), name=file)
            if file and not classes:
                return self._case(file, "", "error" if outcome == "failed" else outcome, text)
        file, classes = self._place(group)
        return self._case(file or self._file(element.get("file", "")), "::".join([*classes, name]), outcome, text)

    def _file(self, path: str) -> str:
        path = path.removeprefix(f"{self.root}/")
        return next((found for found in (inside(self.plan.folder, path), path) if found in self.files), "")

    def _place(self, classname: str) -> tuple[str, list[str]]:
        """The file and the classes that a dotted name stands for."""
        if classname not in self.places:
            parts = classname.split(".") if classname else []
            splits = ((self._module(".".join(parts[:cut])), parts[cut:]) for cut in range(len(parts), 0, -1))
            self.places[classname] = next((split for split in splits if split[0]), ("", [classname] if parts else []))
        return self.places[classname]

    def _module(self, dotted: str) -> str:
        path = dotted.replace(".", "/")
        return self._file(dotted) or self._file(f"{path}.py") or self._by_ending.get(dotted, "")

    @cached_property
    def _by_ending(self) -> dict[str, str]:
        """pytest names modules from its root directory, which may be any folder."""
        found: dict[str, str] = {}
        for path in sorted(path for path in self.files if path.endswith((".py", ".rst", ".md", ".txt"))):
            parts = path.removesuffix(".py").split("/")
            for start in range(len(parts)):
                found.setdefault(".".join(parts[start:]), path)
        return found
