"""How a conversation starts: from the task alone, or with notes on what went before."""

import json

from bot.agent.toolbox import Toolbox
from bot.model.clerk import Clerk
from bot.model.request import Block, text_block, text_of
from bot.prompts import Prompts
from bot.runs.conversation import Conversation
from bot.runs.entries import Opened
from bot.runs.journal import Journal
from bot.skills.library import SHELF
from bot.text import clip, tagged

SKILL = {"fix": "fix-bug", "goal": "reach-goal", "turn": "answer"}
LONGEST_TASK = 60_000
LONGEST_LOG = 80_000


def task_blocks(journal: Journal) -> list[Block]:
    spec = journal.spec
    return [*spec.background, text_block(tagged(spec.tag, clip(spec.task, LONGEST_TASK)))]


def opening(journal: Journal, prompts: Prompts, model: str, toolbox: Toolbox, note: str = "") -> Opened:
    state, spec = journal.state, journal.spec
    skill = spec.skill or SKILL[spec.kind]
    notes = [state.began.briefing if state.began else "", note, prompts.note("patched") if state.patch else ""]
    if state.skills:
        notes.append(
            prompts.note("skills_in_use", paths=", ".join(f"{SHELF}/{name}/SKILL.md" for name in state.skills))
        )
    notes += named_skills(journal, toolbox)
    notes += [prompts.note("steer", text=steer.text) for steer in state.steers]
    system = prompts.system("agent", skill) if toolbox.workbench.usable else prompts.system(skill)
    return Opened(
        model=model,
        system=f"{system}\n\n{toolbox.guidance}".strip(),
        tools=toolbox.tools,
        messages=[{"role": "user", "content": task_blocks(journal) + [text_block(text) for text in notes if text]}],
    )


def named_skills(journal: Journal, toolbox: Toolbox) -> list[str]:
    """A report is no order, so it names none."""
    return [] if journal.spec.kind == "fix" else toolbox.use_named(journal.spec.task)


def what_was_tried(actions: list[str]) -> str:
    return tagged("tried", "\n".join(dict.fromkeys(actions))) if actions else ""


async def summarise(conversation: Conversation, clerk: Clerk) -> str:
    """Notes from a plain log, since the conversation itself may be too long to send, or be what the API rejects."""
    return await clerk.write("summarise", log_of(conversation), 4096)


def log_of(conversation: Conversation) -> str:
    lines = (
        f"{message['role']}: {line}"
        for message in conversation.messages
        for block in message["content"]
        if (line := _logged(block))
    )
    return tagged("log", clip("\n".join(lines), LONGEST_LOG))


def _logged(block: Block) -> str:
    match block["type"]:
        case "text":
            return clip(block["text"], 4000)
        case "tool_use":
            return clip(json.dumps(block["input"], ensure_ascii=False), 1000)
        case "tool_result":
            content = block["content"]
            return clip(content if isinstance(content, str) else text_of(content), 1200)
    return ""
