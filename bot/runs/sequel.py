"""What a run takes over from the one before it."""

from dataclasses import dataclass

from sqlmodel import Session

from bot.runs.conversation import Conversation
from bot.runs.queue import read_journal
from bot.runs.spec import Outcome, Sequel
from bot.runs.state import RunState
from bot.store.tables import Run


@dataclass(frozen=True)
class Predecessor:
    base: str | None  # None when there is no patch to keep, so the sequel starts from the branch's tip
    patch: bytes
    conversation: Conversation | None
    retry: bool
    reason: str
    tried: list[str]

    def left_as_it_was(self, patch: bytes) -> bool:
        return not self.retry and patch == self.patch


def predecessor_of(session: Session, run_id: int | None, sequel: Sequel | None) -> Predecessor | None:
    if not (run_id and sequel):
        return None
    run = session.get_one(Run, run_id)
    outcome = Outcome.model_validate(run.outcome)
    state = RunState(read_journal(session, run.id) if sequel.same_conversation else ())
    patch = (run.patch if sequel.same_patch else None) or b""
    return Predecessor(
        base=outcome.base if patch else None,
        patch=patch,
        conversation=state.conversation if state.opened else None,
        retry=sequel.retry,
        reason=run.reason,
        tried=outcome.tried,
    )
