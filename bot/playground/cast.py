"""One script for all that Loopbot asks of a model, sorted by who is being asked."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.playground.model import Fault, Reply, Request, Script, answer_json, in_order, say
from bot.playground.server import Json

MESSAGE = re.compile(r"(?:id (\d+):\n)?<message>\n(.*?)\n</message>", re.DOTALL)
REPORT = re.compile(r"(\d+):\n<report>\n(.*?)\n</report>", re.DOTALL)
CANDIDATES = re.compile(r"^(\d+): ([\d, ]+)$", re.MULTILINE)
ROLES = {  # by a field of the answer that is asked for
    "verdict": "evaluator",
    "kind": "triage",
    "messages": "triage",
    "duplicates": "duplicates",
    "how_to_answer": "translation",
    "answers": "sources",
    "still_broken": "follow_up",
}


def verdict(name: str, evidence: str = "The scripted evaluator says so.") -> Reply:
    return answer_json({"evidence": evidence, "verdict": name})


def role_of(request: Request) -> str:
    if role := next((role for name, role in ROLES.items() if name in request.fields), None):
        return role
    return "summary" if request.first_text.startswith("<log>") else "agent"


@dataclass
class Cast:
    label: Callable[[str], Json | None] = lambda _: {"kind": "other"}  # None leaves the message out of the answer
    agent: Script = field(default_factory=lambda: in_order(say("Done.")))
    evaluator: Script = field(default_factory=lambda: in_order(verdict("met")))
    summary: Script = field(default_factory=lambda: in_order(say("Scripted notes on the work so far.")))
    same: Callable[[str, str], bool] = lambda _new, _earlier: False  # whether one report repeats another
    sources: Script = field(default_factory=lambda: in_order(answer_json({"answers": []})))
    follow_up: Script = field(default_factory=lambda: in_order(answer_json({"still_broken": False})))

    def __call__(self, request: Request) -> Reply | Fault | Awaitable[Reply | Fault]:
        script: Script = getattr(self, role_of(request))
        return script(request)

    def triage(self, request: Request) -> Reply:
        labels = [(number, self.label(text)) for number, text in MESSAGE.findall(request.first_text)]
        if not labels[0][0]:
            return answer_json(labels[0][1])
        return answer_json({"messages": [{"id": int(number), **label} for number, label in labels if label]})

    def duplicates(self, request: Request) -> Reply:
        reports = dict(REPORT.findall(request.first_text))
        pairs = [
            {"report": int(new), "repeats": int(earlier)}
            for new, candidates in CANDIDATES.findall(request.first_text.rpartition("</report>")[2])
            for earlier in candidates.split(", ")
            if self.same(reports[new], reports[earlier])
        ]
        return answer_json({"duplicates": pairs})

    def translation(self, request: Request) -> Reply:
        """Marks each sentence with the language that was asked for."""
        _, language, _, sentences = request.first_text.splitlines()
        return answer_json({name: f"[{language}] {text}" for name, text in json.loads(sentences).items()})
