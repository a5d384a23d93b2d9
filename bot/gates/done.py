"""Whether the work is done. The agent's word can give a run up, and can never finish it."""

import re
from typing import Literal

from pydantic import BaseModel

from bot.gates.evidence import CheckResult, Proof

EndingName = Literal["done", "answered", "capped", "stalled", "blocked", "stopped", "failed"]
Verdict = Literal["met", "not_met", "impossible"]
GIVING_UP = re.compile(r"^[ \t*_`#>]*BLOCKED[*_`]*:[*_`]*\s*(.+)", re.MULTILINE | re.DOTALL)


class Finding(BaseModel):
    """What the harness found when it examined one state of the work."""

    passed: bool
    reason: str
    head: str | None = None  # the commit that was examined; None if nothing was changed
    output: str = ""
    failing: list[str] = []
    tests_passed: int = 0
    score: float | None = None  # higher is better
    wants_review: bool = False
    unproven: bool = False  # nothing speaks against it, yet the evidence is too weak to call it done
    proof: Proof | None = None
    check: CheckResult | None = None


class Review(BaseModel):
    evidence: str
    verdict: Verdict


class Ending(BaseModel):
    name: EndingName
    reason: str
    accepted: bool = False  # the last round's patch is worth a pull request


def before_work(check: CheckResult) -> Ending | None:
    """A goal's check on the untouched code may leave nothing to spend money on."""
    if not check.runnable:
        return Ending(name="blocked", reason=f"The check cannot run, so nothing was spent. {check.reason}")
    if check.passed:
        return Ending(name="done", reason=f"The check already passes, so nothing was changed. {check.reason}")
    return None


def needs_evaluator(finding: Finding, *, cut_short: bool) -> bool:
    """The evaluator can veto a passing check and never overrule a failing one, so a failing one costs no call."""
    return finding.passed and finding.wants_review and not (cut_short and finding.head is None)


def after_round(finding: Finding, review: Review | None, last_words: str) -> Ending | None:
    """None means that the work must go on. `last_words` is empty when a gate cut the agent short."""
    if review and review.verdict == "impossible":
        return Ending(name="blocked", reason=f"The evaluator finds this impossible. {review.evidence}")
    # Tests that still pass do not show that a request was carried out, so unreviewed work must have been handed over.
    vouched = review.verdict == "met" if review else bool(last_words) and not finding.wants_review
    if finding.passed and vouched and finding.head:
        if finding.unproven:
            return Ending(name="blocked", reason=f"The change needs review. {finding.reason}", accepted=True)
        return Ending(name="done", reason=finding.reason, accepted=True)
    if given_up := GIVING_UP.search(last_words):
        return Ending(name="blocked", reason=f"The agent needs a person: {given_up[1].strip()}")
    return Ending(name="answered", reason=finding.reason) if finding.passed and vouched else None
