"""What a run showed and cost, as labelled plain text. The thread, the pull request and the terminal all print this."""

from dataclasses import dataclass

from bot.gates.evidence import Proof
from bot.model.spending import Spent
from bot.money import dollars
from bot.runs.spec import Outcome, RunSpec
from bot.store.tables import Run
from bot.text import counted

LISTED = 8


@dataclass(frozen=True)
class Line:
    label: str
    text: str = ""
    code: tuple[str, ...] = ()  # commands and test ids, which follow the text


def receipt(run: Run, spent: Spent) -> list[Line]:
    spec, outcome = RunSpec.model_validate(run.spec), Outcome.model_validate(run.outcome)
    finding, lines = outcome.finding, []
    if finding and finding.head and outcome.base:
        lines.append(Line("Commit", f"{finding.head[:12]} on top of {outcome.base[:12]}"))
    if finding and finding.proof:
        lines += proof_lines(finding.proof)
    if spec.goal:
        lines.append(Line("Check", f"must {spec.goal.target}:", (spec.goal.command,)))
    if outcome.before:
        lines.append(Line("Before", outcome.before.reason))
    if finding and not finding.proof and finding.head:
        lines.append(Line("After" if outcome.before else "Tests", finding.reason))
    if finding and finding.check and finding.check.restored:
        lines.append(_listed("Frozen", "changes to these were ignored by the check:", finding.check.restored))
    if outcome.review:
        lines.append(Line("Review", f"{outcome.review.verdict.replace('_', ' ')}. {outcome.review.evidence}"))
    return [*lines, Line("Cost", cost_of(run, spent))]


def proof_lines(proof: Proof) -> list[Line]:
    lines = []
    if proof.red:
        lines.append(_listed("Red", "fails on the old code:", proof.red))
    if proof.green:
        lines.append(_listed("Green", "passes with the fix, twice:", proof.green))
    if proof.regressed:
        lines.append(_listed("Broken", "passed before, and no longer does:", proof.regressed))
    elif proof.status == "proven":
        counts = f"{proof.already_failing:,} failed already, {proof.not_run:,} did not run"
        lines.append(Line("No harm", f"{counted(proof.passed, 'existing test')} still passing; {counts}"))
    if failing := [test for test in proof.failing if test not in proof.regressed]:
        lines.append(_listed("Still failing", "", failing))
    if proof.flaky:
        lines.append(_listed("Flaky", "left out:", proof.flaky))
    if proof.commands:
        lines.append(_listed("Commands", "", proof.commands))
    return lines


def cost_of(run: Run, spent: Spent) -> str:
    work = counted(len(run.orders), "part") if run.orders else counted(run.rounds, "round")
    return f"{dollars(spent.amount)}, {counted(spent.calls, 'model call')}, {work}"


def _listed(label: str, text: str, items: list[str]) -> Line:
    if len(items) > LISTED:
        text = f"{text} ({LISTED} of {len(items):,})".strip()
    return Line(label, text, tuple(items[:LISTED]))
