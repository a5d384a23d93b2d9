"""What a tick's agent is told of its loop, and what the harness reads in its last words."""

import re
import time
from dataclasses import dataclass
from typing import Self

from bot.prompts import Prompts
from bot.schedule import Schedule, describe
from bot.schedule.times import local
from bot.store.tables import Loop, Run
from bot.text import tagged
from bot.timed.spec import Memory, words_mark

_NEXT = re.compile(r"(?:^|(?<=NEW)|\n)[ \t*_`.]*NEXT:[ *_`]*(\d{1,6})[^\n]{0,20}\s*\Z")
_REMINDER = re.compile(r"\A[\s*_`]*REMINDER[*_`]*:[*_`]*\s*")
_NOTHING = re.compile(r"(?m:^\W*NOTHING[ _]NEW\W*$)|\A\W*(?i:nothing new)?\W*\Z")


def briefing(prompts: Prompts, loop: Loop) -> list[str]:
    note, when, last = prompts.note, Schedule.model_validate(loop.schedule), loop.last_tick
    facts = {"now": f"{local(time.time(), when.zone)} ({when.zone})", "when": describe(when)}
    notes = [note("tick_later", last=local(last, when.zone), **facts) if last else note("tick_first", **facts)]
    if when.paced:
        notes.append(note("tick_pace"))
    if condition := loop.spec["until_words"]:
        notes.append(note("tick_until", condition=condition))
    if report := Memory.model_validate(loop.memory).report:
        notes.append(tagged("last_report", report))
    return notes


@dataclass(frozen=True)
class Said:
    """The agent's last words, apart from the marks that are meant for the harness."""

    text: str
    reminder: bool
    minutes: int | None

    @classmethod
    def of(cls, words: str) -> Self:
        wait = _NEXT.search(words)
        text, reminders = _REMINDER.subn("", words[: wait.start()] if wait else words)
        return cls(text.strip(), bool(reminders), max(int(wait[1]), 1) if wait else None)

    def is_news(self, run: Run, memory: Memory) -> bool:
        if run.outcome["accepted"]:
            return patch_mark(run) != memory.patch
        return not _NOTHING.search(self.text) and (self.reminder or words_mark(self.text) != memory.said)


def patch_mark(run: Run) -> str:
    """Only the changed lines count, since the code round them may have moved."""
    return words_mark("\n".join(re.findall(r"(?m)^[-+].*", (run.patch or b"").decode(errors="replace"))))
