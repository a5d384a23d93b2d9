"""The agent's part of a round: call the model and run its tools, until it calls none or a gate steps in."""

import asyncio
from functools import partial

from bot.agent.openings import log_of, named_skills, opening, summarise, task_blocks, what_was_tried
from bot.agent.toolbox import Toolbox
from bot.agent.tools import activity_of
from bot.model.answers import whole_reply
from bot.model.clerk import Clerk
from bot.model.client import Model, Record
from bot.model.failures import BadAnswer, CapReached, RequestRejected
from bot.model.request import Block, Reply, Request, text_block
from bot.model.spending import spent_by_run
from bot.prompts import Prompts
from bot.runs.conversation import Conversation
from bot.runs.entries import HandedOver, Opened, Replied, RoundBegan, Saved, Steered, Told, ToolRan
from bot.runs.journal import Journal
from bot.runs.sequel import Predecessor
from bot.text import clip, headline, tagged

MOST_PAUSES = 5
WORTH_SUMMARISING = 30_000  # tokens: past this, a summary makes the rest of a budget go further
STRONG_CALLS = 2  # worst-case calls that the budget must still cover for the stronger model to be worth starting


class Agent:
    def __init__(
        self, journal: Journal, model: Model, prompts: Prompts, toolbox: Toolbox, predecessor: Predecessor | None
    ) -> None:
        self._journal, self._state = journal, journal.state
        self._model, self._prompts = model, prompts
        self._toolbox, self._workbench = toolbox, toolbox.workbench
        self._predecessor = predecessor

    def first_round(self) -> None:
        earlier = self._predecessor
        if earlier and earlier.conversation:
            self._follow_up(earlier.conversation)
        elif earlier and earlier.retry:
            self._start(self._prompts.note("again", reason=earlier.reason, tried=what_was_tried(earlier.tried)))
        else:
            self._start()
        self._journal.add(RoundBegan())
        # An upgrade's first round is the script's, so the model is asked only if that fails.
        if self._journal.spec.upgrade and not (earlier and earlier.patch):
            self._journal.add(HandedOver(last_words=self._prompts.note("bumped")))

    async def next_round(self) -> None:
        """Say why the last one was not enough; after a stall, in a fresh conversation."""
        last, stall, note = self._state.rounds[-1], self._state.stall, self._prompts.note
        assert last.finding
        if stall:
            await self._start_over(stall.reason)
        else:
            reason = note("vetoed", evidence=last.review.evidence) if last.review else last.finding.reason
            output = (
                tagged("output", clip(last.finding.output, 8000)) if last.finding.output and not last.review else ""
            )
            numbers = {"number": len(self._state.rounds) + 1, "rounds": self._journal.caps.rounds}
            self._tell(note("not_done", reason=reason, output=output, **numbers))
        self._journal.add(RoundBegan(after_stall=stall is not None))

    async def resume(self) -> None:
        """Take up a conversation in a new checkout, without paying again for the last reply."""
        talk = self._state.conversation
        lost = "\n".join(headline(ran.action, 200) for ran in self._state.unsaved if ran.writes != "no")
        self._journal.add(Saved(patch=None))
        if not lost and not self._state.rounds[-1].handover:
            if talk.last_words:
                self._journal.add(HandedOver(last_words=talk.last_words))
            await self._run(talk.open_calls())
        if talk.answered and self._workbench.usable:
            self._tell(
                self._prompts.note("restarted") + ("\n" + self._prompts.note("lost", calls=lost) if lost else "")
            )

    async def work(self) -> HandedOver:
        pauses, nudged = 0, False
        while True:
            self._hear_steering()
            try:
                reply = await self._next_reply()
            except CapReached as cap:
                return HandedOver(cap=str(cap))
            calls = self._state.conversation.open_calls() if reply.stop_reason == "tool_use" else []
            if self._state.stall and calls and not self._journal.unheard():
                return HandedOver()
            if calls:
                await self._run(calls)
            elif reply.stop_reason == "pause_turn":
                if (pauses := pauses + 1) > MOST_PAUSES:
                    raise BadAnswer(f"The model paused its turn more than {MOST_PAUSES} times.")
            elif not reply.text and not nudged:
                nudged = True
                self._tell(self._prompts.note("empty"))
            elif not self._journal.unheard():
                return HandedOver(last_words=reply.text)

    def _start(self, note: str = "", model: str | None = None) -> None:
        self._journal.add(opening(self._journal, self._prompts, model or self._model.models.work, self._toolbox, note))

    def _follow_up(self, earlier: Conversation) -> None:
        """Go on with an earlier run's conversation; with other tools than it had, from a log of it."""
        if [tool["name"] for tool in earlier.tools] != [tool["name"] for tool in self._toolbox.tools]:
            self._start(self._prompts.note("earlier", log=log_of(earlier)))
            return
        frozen = {"model": earlier.model, "system": earlier.system, "tools": earlier.tools}
        self._journal.add(Opened.model_validate({**frozen, "messages": earlier.messages, "tokens": earlier.tokens}))
        if self._workbench.usable:
            self._tell(self._prompts.note("restarted"))
        self._journal.add(Told(content=task_blocks(self._journal)))
        for note in named_skills(self._journal, self._toolbox):
            self._tell(note)

    def _tell(self, text: str) -> None:
        for call in self._state.conversation.open_calls():
            self._journal.add(ToolRan(call_id=call["id"], action="", output=self._prompts.note("not_run"), failed=True))
        self._journal.add(Told(content=[text_block(text)]))

    async def _start_over(self, stall: str) -> None:
        """After a stall: a fresh conversation on the best patch, with the stronger model if the budget allows."""
        best, models = self._state.best(), self._model.models
        run = self._journal.run
        spent = await self._journal.commit(partial(spent_by_run, run_id=run.parent_id or run.id))
        needed = STRONG_CALLS * self._model.prices.quote(models.strong, WORTH_SUMMARISING).total(models.max_tokens)
        finding = f"{best.finding.reason}\n{tagged('output', best.finding.output)}" if best.finding else "nothing"
        await self._workbench.reset(best.patch)
        note = self._prompts.note("stalled", reason=stall, tried=what_was_tried(self._state.tried), finding=finding)
        self._start(note, models.strong if self._journal.account.run_cap - spent.amount >= needed else None)

    async def _run(self, calls: list[Block]) -> None:
        for call in calls:
            self._journal.add(await self._toolbox.run(call))

    async def _call(self, request: Request, record: Record) -> Reply:
        # The account is looked up for each call, since a skill may have lowered its cap.
        return await self._model.call(self._journal.account, request, record)

    def _hear_steering(self) -> None:
        for steer in self._journal.unheard():
            self._journal.add(Steered(steer_id=steer.id, text=steer.text))
            self._tell(self._prompts.note("steer", text=steer.text))
            self._journal.add(Told(content=steer.files))
            for note in self._toolbox.use_named(steer.text):
                self._tell(note)

    async def _next_reply(self) -> Reply:
        # Git works while the model does.
        saving = asyncio.create_task(self._workbench.save())
        try:
            return await self._ask_within_context()
        finally:
            await saving

    async def _ask_within_context(self) -> Reply:
        conversation = self._state.conversation
        if not conversation.answered:
            return await self._ask()
        if conversation.tokens <= self._model.models.context_tokens:
            try:
                return await self._ask()
            except RequestRejected:
                pass
            except CapReached:
                if conversation.tokens < WORTH_SUMMARISING:
                    raise
        self._journal.activity = "Summarising its work so far"
        summary = await summarise(conversation, Clerk(self._call, self._prompts, self._model.models.small))
        self._start(self._prompts.note("summarised", summary=tagged("notes", summary)), conversation.model)
        return await self._ask()

    async def _ask(self) -> Reply:
        talk = self._state.conversation
        self._journal.activity = "Thinking"
        request = Request(
            "work",
            talk.model,
            talk.system,
            talk.messages,
            self._model.models.max_tokens,
            tools=talk.tools,
            continued=True,
            prompt_bound=talk.tokens,
        )
        return await whole_reply(self._call, request, self._record)

    def _record(self, reply: Reply) -> None:
        calls = [block for block in reply.content if block["type"] == "tool_use"]
        if calls:
            self._journal.activity = activity_of(calls[0])
        # The API takes no empty turn back.
        if calls or reply.text or (reply.content and reply.stop_reason == "pause_turn"):
            tokens = reply.tokens
            self._journal.add(Replied(content=reply.content, prompt_tokens=tokens.prompt, output_tokens=tokens.output))
