"""From a goal's options, typed in Slack or in the terminal, to what the run is asked."""

import re
from collections.abc import Sequence

from bot import values
from bot.config import Caps
from bot.errors import UsageError
from bot.gates.caps import RunCaps
from bot.github.text import defuse
from bot.runs.spec import Goal, RunSpec
from bot.text import headline

MOST_ROUNDS = 100


def caps_from(caps: Caps, rounds: str | None, budget: str | None) -> RunCaps:
    return RunCaps.of(
        caps,
        rounds=None if rounds is None else values.count(rounds, "--rounds", MOST_ROUNDS),
        usd=None if budget is None else values.amount(budget, "--budget"),
    )


def goal_from(check: str | None, at_least: str | None, at_most: str | None, allow: Sequence[str]) -> Goal | None:
    if at_least is not None and at_most is not None:
        raise UsageError("Give --at-least or --at-most, not both.")
    if check is None:
        if at_least is not None or at_most is not None or allow:
            raise UsageError("--at-least, --at-most and --allow need a --check.")
        return None
    if not check.strip():
        raise UsageError("--check needs a command.")
    return Goal(
        command=check,
        at_least=None if at_least is None else values.number(at_least, "--at-least"),
        at_most=None if at_most is None else values.number(at_most, "--at-most"),
        allow=list(allow),
    )


def goal_spec(text: str, repo: str, goal: Goal | None, caps: RunCaps) -> RunSpec:
    if not text.strip():
        raise UsageError("Say what the goal is.")
    return RunSpec(kind="goal", task=text, title=title_from(text), repo=repo, goal=goal, caps=caps)


def title_from(text: str) -> str:
    return defuse(headline(re.sub(r"<?[@#][UWC][A-Z0-9]{2,}>?", "", text))) or "Change by Loopbot"
