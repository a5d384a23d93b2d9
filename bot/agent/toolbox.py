"""The tools of one run, and the skills that they reach. Using a skill is noticed here, and journalled."""

import contextlib

from pydantic import ValidationError

from bot import limits
from bot.agent import editor
from bot.agent.tools import EDITOR, run_tool
from bot.agent.workbench import Workbench
from bot.errors import LoopbotError
from bot.model.request import Block
from bot.prompts import Prompts
from bot.runs.briefs import read_briefs
from bot.runs.entries import Briefed, Framed, SkillUsed, ToolRan
from bot.runs.journal import Journal
from bot.skills.guidance import catalogue
from bot.skills.library import SHELF, Library, Shelved
from bot.skills.names import BROWSER, DISPATCH
from bot.text import clip, tagged
from bot.verify.camera import RECIPE, View
from bot.workspace.checkout import Checkout

LONGEST_BODY = 30_000
BRIEFS = f"skills/{DISPATCH}/briefs.json"  # in the scratch folder


class Toolbox:
    def __init__(
        self, journal: Journal, workbench: Workbench, library: Library, rules: str, prompts: Prompts, most_briefs: int
    ) -> None:
        self.workbench = workbench
        split = prompts.note("may_dispatch", path=library.skills[DISPATCH].path) if DISPATCH in library.skills else ""
        self.guidance = "\n\n".join(filter(None, [rules, catalogue(library, prompts), split]))
        # With no checkout, the editor is still good for reading skills.
        viewer = [tool for tool in prompts.tools if tool["name"] == EDITOR and library.skills]
        self.tools = prompts.tools if workbench.usable else viewer
        self._journal, self._library, self._prompts = journal, library, prompts
        self._most_briefs, self._briefs_seen = most_briefs, b""
        self._unpacked: dict[str, Checkout] = {}

    def use_named(self, text: str) -> list[str]:
        """Take up the skills that a person names. Returns what the agent must be told of them."""
        notes = [self._prompts.note("broken_skill", fault=fault) for fault in self._library.broken_named_in(text)]
        for shelved in self._library.named_in(text):
            self._use(shelved)
            body = tagged("skill", clip(shelved.skill.body, LONGEST_BODY))
            notes.append(self._prompts.note("named_skill", skill=shelved.name, path=shelved.path, body=body))
        return notes

    async def run(self, call: Block) -> ToolRan:
        words = " ".join(str(call["input"].get(name, "")) for name in ("command", "path"))
        reached = self._library.reached_by(words)
        for shelved in reached:
            self._use(shelved)
        checkout = await self.workbench.checkout() if self.workbench.usable else None
        try:
            if not checkout:
                return await self._view_on_shelf(call, reached)
            await self._unpack(checkout, reached)
        except LoopbotError as error:
            return ToolRan(call_id=call["id"], action=words, output=str(error), failed=True)
        ran = await run_tool(checkout, _relocated(call, checkout))
        if BROWSER in self._journal.state.skills and ran.writes != "no":
            await self._note_view(checkout)
        if DISPATCH in self._unpacked and ran.writes != "no" and (remark := await self._note_briefs(checkout)):
            ran.output += f"\n{remark}"
        return ran

    def _use(self, shelved: Shelved) -> None:
        if shelved.name not in self._journal.state.skills:
            self._journal.add(SkillUsed(terms=shelved.skill.terms))

    async def _unpack(self, checkout: Checkout, skills: list[Shelved]) -> None:
        for shelved in skills:
            if self._unpacked.get(shelved.name) is not checkout:
                await checkout.unpack(await shelved.archive())
                self._unpacked[shelved.name] = checkout

    async def _view_on_shelf(self, call: Block, reached: list[Shelved]) -> ToolRan:
        files = {f"{SHELF}/{s.name}/{path}": data for s in reached for path, data in (await s.files()).items()}
        with contextlib.suppress(ValidationError):
            edit = editor.Edit.model_validate(call["input"])
            if edit.command == "view" and edit.path in files:
                output, image = await editor.show(files[edit.path], edit)
                return ToolRan(call_id=call["id"], action=f"view {edit.path}", output=output, image=image, failed=False)
        raise LoopbotError(self._prompts.note("only_skills", files=", ".join(list(files)[:50]) or f"{SHELF}/NAME/…"))

    async def _note_briefs(self, checkout: Checkout) -> str:
        """They go into the journal at once, since the file would not outlast a restart."""
        try:
            data = await checkout.read(f"{checkout.scratch}/{BRIEFS}", limits.SKILL)
        except LoopbotError:
            return ""
        if data == self._briefs_seen:
            return ""
        self._briefs_seen = data
        try:
            briefs = read_briefs(data, self._most_briefs)
        except LoopbotError as error:
            self._journal.add(Briefed(briefs=[]))
            return self._prompts.note("briefs_refused", why=clip(str(error), 1000))
        self._journal.add(Briefed(briefs=briefs))
        return self._prompts.note("briefs_taken", count=len(briefs))

    async def _note_view(self, checkout: Checkout) -> None:
        with contextlib.suppress(LoopbotError, ValidationError):
            view = View.model_validate_json(await checkout.read(f"{checkout.scratch}/{RECIPE}", 16 * limits.KB))
            if view != self._journal.state.view:
                self._journal.add(Framed(view=view))


def _relocated(call: Block, checkout: Checkout) -> Block:
    """Without a sandbox, each checkout has a scratch folder of its own in place of /tmp."""
    moved = {name: str(call["input"][name]) for name in ("command", "path") if SHELF in str(call["input"].get(name))}
    shelf = f"{checkout.scratch}/skills"
    return call | {"input": call["input"] | {name: text.replace(SHELF, shelf) for name, text in moved.items()}}
