"""A run's checks, round by round, from its journal."""

from dataclasses import dataclass

from sqlmodel import Session

from bot.gates.done import Finding, Review
from bot.runs.entries import Began, Examined, Reviewed, SkillUsed
from bot.runs.queue import read_journal
from bot.skills.format import Terms


@dataclass
class Mark:
    label: str
    finding: Finding
    review: Review | None = None

    @property
    def result(self) -> str:
        """Free of code, so that guests may see it."""
        metric = self.finding.check.metric if self.finding.check else None
        verdict = "passes" if self.finding.passed else "fails"
        if self.review and self.review.verdict != "met":
            verdict = "rejected by the evaluator"
        return verdict if metric is None else f"{metric:,.10g}, {verdict}"

    @property
    def reason(self) -> str:
        return self.review.evidence if self.review and self.review.verdict != "met" else self.finding.reason


@dataclass
class Trail:
    marks: list[Mark]
    frozen: list[str]
    skills: list[Terms]


def trail_of(session: Session, run_id: int) -> Trail:
    trail, rounds = Trail([], [], []), 0
    for entry in read_journal(session, run_id, ("began", "examined", "reviewed", "skill_used")):
        match entry:
            case Began(before=Finding() as before):
                trail.marks.append(Mark("Before", before))
                trail.frozen = entry.frozen
            case Examined():
                rounds += 1
                trail.marks.append(Mark(f"Round {rounds}", entry.finding))
            case Reviewed():
                trail.marks[-1].review = entry.review
            case SkillUsed():
                trail.skills.append(entry.terms)
    return trail
