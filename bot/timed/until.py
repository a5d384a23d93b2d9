"""An --until in words, which the evaluator decides."""

from functools import partial

from sqlmodel import Session

from bot.errors import Unavailable
from bot.gates.done import Review
from bot.model.accounts import Account
from bot.model.answers import ask
from bot.model.request import Request
from bot.parts import Parts
from bot.store.tables import Loop
from bot.text import clip, tagged
from bot.timed.spec import Memory, TimedSpec, fingerprint, remember
from bot.verify.evaluator import MAX_TOKENS, Answer

LONGEST_EVIDENCE = 60_000


async def judge(parts: Parts, loop: Loop, evidence: list[str]) -> Review | None:
    """The same evidence is paid for once. With no model or no budget there is no verdict, until the next tick."""
    spec, memory = TimedSpec.model_validate(loop.spec), Memory.model_validate(loop.memory)
    if not spec.until_words or not evidence:
        return None
    seen = clip("\n\n".join(evidence), LONGEST_EVIDENCE)
    if (mark := fingerprint(seen)) == memory.judged:
        return memory.review

    def keep(session: Session, answer: Answer) -> None:
        remember(session.get_one(Loop, loop.id, with_for_update=True), judged=mark, review=answer.model_dump())

    content = "\n\n".join([tagged("condition", spec.until_words), tagged("task", spec.text or spec.script or ""), seen])
    messages = [{"role": "user", "content": content}]
    request = Request("evaluation", parts.model.models.evaluator, parts.prompts.system("until"), messages, MAX_TOKENS)
    account = Account(parts.db.transact, loop_id=loop.id, loop_owner=loop.owner, person=loop.owner)
    try:
        answer = await ask(partial(parts.model.call, account), request, Answer, lambda got: partial(keep, answer=got))
    except Unavailable:
        return None
    return Review(**answer.model_dump())
