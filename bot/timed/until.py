"""An --until in words, which the evaluator decides."""

from functools import partial

from sqlmodel import Session

from bot.errors import Unavailable
from bot.gates.done import Review
from bot.parts import Parts
from bot.runs.entries import ToolRan
from bot.runs.queue import read_journal
from bot.store.tables import Loop, Run
from bot.text import clip, tagged
from bot.timed.closing import Closing, Step
from bot.timed.spec import Memory, TimedSpec, remember, words_mark
from bot.verify.evaluator import MAX_TOKENS, Answer

LONGEST_EVIDENCE = 60_000


async def judge(parts: Parts, loop: Loop, evidence: list[str]) -> Review | None:
    """The same evidence is paid for once. With no model or no budget there is no verdict, until the next tick."""
    spec, memory = TimedSpec.model_validate(loop.spec), Memory.model_validate(loop.memory)
    if not spec.until_words or not evidence:
        return None
    seen = clip("\n\n".join(evidence), LONGEST_EVIDENCE)
    if (mark := words_mark(seen)) == memory.judged:
        return memory.review

    def keep(session: Session, answer: Answer) -> None:
        remember(session.get_one(Loop, loop.id), judged=mark, review=answer.model_dump())

    content = "\n\n".join([tagged("condition", spec.until_words), tagged("task", spec.text or spec.script or ""), seen])
    clerk = parts.clerk(loop, personal=True, model=parts.model.models.evaluator)
    try:
        answer = await clerk.ask("until", content, Answer, lambda got: partial(keep, answer=got), max_tokens=MAX_TOKENS)
    except Unavailable:
        return None
    return answer.review


async def with_verdict(parts: Parts, loop: Loop, step: Step, evidence: list[str]) -> Step:
    """For a tick that ends with no run."""
    review = await judge(parts, loop, evidence)

    def both(closing: Closing) -> None:
        step(closing)
        closing.heed(review)

    return both


def evidence_of(session: Session, run: Run, report: str) -> list[str]:
    given = [block["text"] for block in run.spec["background"] if block["text"].startswith(("<source>", "<trigger>"))]
    steps = [step for step in read_journal(session, run.id, ["tool_ran"]) if isinstance(step, ToolRan)]
    log = "\n".join(f"$ {clip(step.action, 500)}\n{clip(step.output, 3000)}" for step in steps[-10:])
    return given + [tagged(tag, text) for tag, text in (("commands", log), ("report", report)) if text]
