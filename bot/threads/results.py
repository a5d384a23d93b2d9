"""All that is said of a run that has ended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmodel import Session

from bot.model.spending import spent_by_run
from bot.runs.family import Family, family_of
from bot.runs.receipt import Line, receipt
from bot.runs.spec import Outcome, RunSpec
from bot.skills.names import FIX_CI, REBASE
from bot.store.tables import Loop, Pull, Run
from bot.threads.places import run_with_loop
from bot.threads.roster import roster

DONE = {"fix": "Fixed, with proof", "goal": "Goal reached", "turn": "Changed, and the checks pass"}
DONE_BY_SKILL: dict[tuple[str | None, str], str] = {
    (FIX_CI, "goal"): "A change for the failed CI, which has yet to run on it",
    (REBASE, "fix"): "Rebased, and proven again",
    (REBASE, "goal"): "Rebased, and checked again",
    (REBASE, "turn"): "Rebased, and checked again",
}
SHORT = {
    "answered": "Nothing was changed",
    "capped": "Stopped at a cap",
    "stalled": "Stopped for lack of progress",
    "blocked": "This needs a person",
    "stopped": "Stopped",
    "failed": "Failed",
}


@dataclass(frozen=True)
class Result:
    run: Run
    spec: RunSpec
    outcome: Outcome
    receipt: list[Line]
    pull: Pull | None = None
    unpublished: str = ""  # why the branch could not be pushed
    overtaken: bool = False  # the reason is that the branch moved meanwhile
    family: Family | None = None  # if it had children
    roster: Sequence[str] = ()

    @property
    def heading(self) -> str:
        if self.run.ending == "done" and self.family:
            return DONE["goal"] if self.spec.kind == "goal" else "Done"
        if self.run.ending == "done" and not self.outcome.accepted:
            return "Nothing to do"
        if self.run.ending == "done":
            return DONE_BY_SKILL.get((self.spec.skill, self.spec.kind), DONE[self.spec.kind])
        return "Needs review" if self.outcome.accepted else SHORT[self.run.ending or "failed"]

    @property
    def only_an_answer(self) -> bool:
        return self.spec.kind == "turn" and self.run.ending == "answered"


def load_result(session: Session, run_id: int) -> tuple[Result, Loop | None]:
    run, loop = run_with_loop(session, run_id)
    spec, outcome = RunSpec.model_validate(run.spec), Outcome.model_validate(run.outcome)
    result = Result(run, spec, outcome, receipt(run, spent_by_run(session, run_id)))
    if run.orders:
        family = family_of(session, run.id)
        result = replace(result, family=family, roster=roster(session, family, reasons=True))
    return result, loop
