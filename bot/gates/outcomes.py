"""What the progress gate remembers of a run: fingerprints of outcomes, small enough for the journal."""

import math
import re
from collections.abc import Sequence
from typing import Literal, Self

from bot.gates.symptoms import Failure, Record, gist, is_silent, looks_failed, numbers_in, read_failure
from bot.text import fingerprint

_EDITOR_WRITES = ("str_replace ", "create ", "insert ")
_WAITS = re.compile(r"\b(?:sleep[ (]|wait\b|watch )|--(?:retry|wait|watch)\b")
_READS_LOG = re.compile(r"(?:cd \S+ && )?(?:tail |journalctl|cat \S+\.log\b|(?:\w+ ){1,2}logs\b)[^;&\n]*")
_ACTION_READ = 2000


class Step(Record):
    """One tool call of the agent."""

    kind: Literal["step"] = "step"
    action: str
    output: str  # Empty when the call had nothing to tell.
    failure: Failure | None
    written: tuple[float, ...]  # Numbers in an edit, to know a failure that only echoes them.
    waits: bool
    edited: bool
    tree: str | None

    @classmethod
    def of(cls, *, action: str, output: str, failed: bool | None, edited: bool, tree: str | None) -> Self:
        """`failed` is a non-zero exit or a tool error, None if unknown; `tree` is the hash after the step."""
        writes, ending = action.startswith(_EDITOR_WRITES), action[-_ACTION_READ:]
        # Files and logs are taken as they stand: an error in them is not this call's, and a later clock is news.
        verbatim = writes or action.startswith("view ") or _READS_LOG.fullmatch(ending) is not None
        failed = failed or (not verbatim and looks_failed(output))
        silent = is_silent(output) or (writes and not failed)
        # A silent failure is known only by the command that gave it.
        text = fingerprint(re.split(r"&&|[;\n]", ending.strip())[-1].strip()) if silent else gist(output)
        return cls(
            action=fingerprint(action),
            output="" if silent else fingerprint(output if verbatim else text),
            failure=read_failure(f"silent_{text}" if silent else text) if failed else None,
            written=numbers_in(ending) if edited else (),
            waits=not writes and _WAITS.search(ending) is not None,
            edited=edited,
            tree=tree,
        )


class Round(Record):
    """The harness's own check after the agent ended its turn."""

    kind: Literal["round"] = "round"
    tree: str
    failing: str  # Fingerprint of the failing tests' ids; empty when none is known.
    rank: tuple[float, ...]  # Score, passes, -failures, then the failure's tally: higher is better, -inf is unknown.
    failure: Failure

    @classmethod
    def of(cls, *, tree: str, failing: Sequence[str], passed: int, score: float | None, failure: str) -> Self:
        """`passed` is 0 and `failing` empty when unknown; a higher `score` is better."""
        tests, reading = sorted(set(failing)), read_failure(gist(failure))
        metric = -math.inf if score is None or math.isnan(score) else score
        counts = (passed, -len(tests)) if passed or tests else (-math.inf, -math.inf)
        return cls(
            tree=tree,
            failing=fingerprint("\n".join(tests)) if tests else "",
            rank=(metric, *counts, *reading.tally),
            failure=reading,
        )


class Restart(Record):
    """A fresh conversation after a first stall, or a person's word, which wipes the slate."""

    kind: Literal["restart"] = "restart"
    why: Literal["stall", "person"]


Event = Step | Round | Restart
