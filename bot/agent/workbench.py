"""The agent's checkout: opened when a tool first needs it, and saved to the journal as a patch."""

import asyncio
import contextlib
from typing import Self

from bot.errors import LoopbotError
from bot.gates.outcomes import Step
from bot.runs.entries import Saved, ToolRan
from bot.runs.journal import Journal
from bot.runs.state import tree_of
from bot.verify.bench import Bench
from bot.workspace.checkout import Checkout

LAST_SAVE_SECONDS = 1


class Workbench:
    def __init__(self, journal: Journal, bench: Bench | None) -> None:
        self.usable = bench is not None
        self._journal, self._bench = journal, bench
        self._stack = contextlib.AsyncExitStack()
        self._checkout: Checkout | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(LAST_SAVE_SECONDS):
                    await self.save()
        finally:
            await self._stack.aclose()

    async def checkout(self) -> Checkout:
        if not self._checkout:
            if not self._bench:
                raise LoopbotError("The model called a tool, but this run has no checkout.")
            checkout = await self._stack.enter_async_context(self._bench.environment.checkout(self._bench.base))
            if self._journal.state.patch:
                await checkout.apply(self._journal.state.patch)
            self._checkout = checkout
        return self._checkout

    async def reset(self, patch: bytes) -> None:
        await self._stack.aclose()
        self._checkout = None
        self._journal.add(Saved(patch=patch))

    async def save(self) -> None:
        """Record the patch, and the outcome of each call since the last save for the progress gate."""
        state = self._journal.state
        if not state.unsaved or (self._bench and not self._checkout):
            return
        patch, refusal = state.patch, state.refusal
        if self._checkout and any(ran.writes != "no" for ran in state.unsaved):
            try:
                patch, refusal = (await self._checkout.snapshot()).patch, None
            except LoopbotError as error:
                refusal = str(error)
        changed = patch != state.patch
        steps = _steps(state.unsaved, changed, tree_of(patch))
        self._journal.add(Saved(patch=patch if changed else None, steps=steps, refusal=refusal))
        if changed:
            await self._journal.flush()


def _steps(calls: list[ToolRan], changed: bool, tree: str) -> list[Step]:
    """A save may cover several calls. A change is put down to the editor if it was used, else to the first command."""
    suspects = [ran for ran in calls if ran.writes == "yes"] or [ran for ran in calls if ran.writes == "maybe"][:1]
    editors = [ran.call_id for ran in suspects] if changed else []
    return [
        Step.of(
            action=ran.action,
            output=ran.output,
            failed=ran.failed,
            edited=ran.call_id in editors,
            tree=None if {later.call_id for later in calls[position + 1 :]} & set(editors) else tree,
        )
        for position, ran in enumerate(calls)
    ]
