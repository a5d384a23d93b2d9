"""One script for all that Loopbot asks of a model, sorted by who is being asked."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.playground.model import Fault, Reply, Request, Script, answer_json, in_order, say
from bot.playground.server import Json

MESSAGE = re.compile(r"(?:id (\d+):\n)?<message>\n(.*?)\n</message>", re.DOTALL)


def verdict(name: str, evidence: str = "The scripted evaluator says so.") -> Reply:
    return answer_json({"evidence": evidence, "verdict": name})


def role_of(request: Request) -> str:
    fields = (request.schema or {}).get("properties", {})
    if "verdict" in fields:
        return "evaluator"
    if "kind" in fields or "messages" in fields:
        return "triage"
    return "summary" if request.first_text.startswith("<log>") else "agent"


@dataclass
class Cast:
    label: Callable[[str], Json | None] = lambda _: {"kind": "other"}  # None leaves the message out of the answer
    agent: Script = field(default_factory=lambda: in_order(say("Done.")))
    evaluator: Script = field(default_factory=lambda: in_order(verdict("met")))
    summary: Script = field(default_factory=lambda: in_order(say("Scripted notes on the work so far.")))

    def __call__(self, request: Request) -> Reply | Fault | Awaitable[Reply | Fault]:
        script: Script = getattr(self, role_of(request))
        return script(request)

    def triage(self, request: Request) -> Reply:
        labels = [(number, self.label(text)) for number, text in MESSAGE.findall(request.first_text)]
        if not labels[0][0]:
            return answer_json(labels[0][1])
        return answer_json({"messages": [{"id": int(number), **label} for number, label in labels if label]})
