"""Runs one tool call of the model. Whatever goes wrong becomes a result that the model can read."""

from functools import partial

from pydantic import BaseModel, ValidationError

from bot.agent import editor
from bot.config import explain
from bot.errors import LoopbotError
from bot.model.request import Block
from bot.runs.entries import ToolRan
from bot.text import clip
from bot.workspace.checkout import Checkout

BASH, EDITOR = "bash", "str_replace_based_edit_tool"


class Command(BaseModel):
    command: str


def activity_of(call: Block) -> str:
    if call["name"] == BASH:
        return "Running a command"
    return "Reading the code" if call["input"].get("command") == "view" else "Editing"


async def run_tool(checkout: Checkout, call: Block) -> ToolRan:
    ran = partial(ToolRan, call_id=call["id"], action=_action(call))
    try:
        if call["name"] == BASH:
            result = await checkout.run(Command.model_validate(call["input"]).command)
            remark = result.problem or (f"Exit status {result.exit_code}." if result.exit_code else "")
            output = "\n".join(filter(None, (clip(result.output.rstrip(), editor.SHOWN), remark)))
            return ran(output=output or "(no output)", failed=bool(remark), writes="maybe")
        if call["name"] != EDITOR:
            raise LoopbotError(f"There is no such tool. Use {BASH} or {EDITOR}.")
        edit = editor.Edit.model_validate(call["input"])
        if edit.command != "view":
            return ran(output=await editor.change(checkout, edit), failed=False, writes="yes")
        output, image = await editor.view(checkout, edit)
        return ran(output=output, image=image, failed=False)
    except ValidationError as error:
        return ran(output=f"Bad arguments: {explain(error)}.", failed=True)
    except LoopbotError as error:
        return ran(output=str(error), failed=True)


def _action(call: Block) -> str:
    """The call in words: its first line for people, and all of it to tell one call from another."""
    arguments = dict(call["input"])
    command = str(arguments.pop("command", call["name"]))
    if call["name"] == BASH:
        return command
    first = f"{command} {arguments.pop('path', '')} {arguments.pop('view_range', None) or ''}".strip()
    return "\n".join([first, *map(str, arguments.values())])
