"""What the page suggests, and the scripted model's lines for it. For anything else the model says that it has none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.playground import story
from bot.playground.cast import Cast, role_of, verdict
from bot.playground.model import HttpError, Reply, Request, Script, bash, replace_in_file, say
from bot.playground.model.request import text_of

QUESTION = "how is a bill split?"
GOAL = "make split bills add up"
CHECK = 'python -c "from shop.bills import split; print(sum(sum(split(c, 3)) == c for c in range(99)))"'
NO_LINES = (
    "The model here is scripted, and has no lines for that. "
    "Try a suggestion, or run `loopbot demo --web --live` to ask real Claude."
)
TASK = re.compile(r"<(report|goal|request)>\n(.*?)\n</\1>", re.DOTALL)
REPORTS = (story.FIXABLE, story.HARD, story.PRAISE)

ANSWER = (
    bash("cat shop/bills.py"),
    say(
        "`split` in **shop/bills.py** gives everybody the same rounded share:\n\n"
        "```python\nshare = round(cents / people, ROUNDING)\nreturn [int(share)] * people\n```\n\n"
        "- 900 cents between three gives 300 each.\n- 1000 gives 333 each, so one cent is lost."
    ),
)
TWO_ROUNDS = (
    bash("cat shop/bills.py"),
    replace_in_file(
        "shop/bills.py",
        "share = round(cents / people, ROUNDING)\n    return [int(share)] * people",
        "share, left = divmod(cents, people)\n    return [share + bool(left)] + [share] * (people - 1)",
    ),
    say("The first person now pays the cent that is left over."),
    replace_in_file(
        "shop/bills.py",
        "[share + bool(left)] + [share] * (people - 1)",
        "[share + 1] * left + [share] * (people - left)",
    ),
    say("Each cent that is left over now goes to a different person."),
)
LINES: dict[str, Sequence[Reply]] = {story.FIXABLE: story.GOOD_FIX, QUESTION: ANSWER, GOAL: TWO_ROUNDS}


@dataclass(frozen=True)
class Suggestion:
    label: str
    text: str


COMMANDS = (Suggestion("See the spend", "/loopbot spend"), Suggestion("List the commands", "/loopbot help"))
FOR_THE_SAMPLE = (
    Suggestion("Report a bug", story.FIXABLE),
    Suggestion("Report a hard one", story.HARD),
    Suggestion("Ask a question", f"@loopbot {QUESTION}"),
    Suggestion("Set a goal", f"/goal {GOAL} --check `{CHECK}` --at-least 99"),
    *COMMANDS,
)
FOR_ANY_REPOSITORY = (
    Suggestion("Ask a question", "@loopbot what does this repository do, and how is it tested?"),
    Suggestion("Report a bug", "When I … I expect …, but I get …"),
    Suggestion("Set a goal", "/goal … --check `…` --budget 1"),
    *COMMANDS,
)


def script() -> Script:
    of_the_fix = story.cast().evaluator
    cast = Cast(
        label=lambda text: story.label(text) if text in REPORTS else {"kind": "other"},
        agent=_agent,
        evaluator=lambda request: of_the_fix(request) if story.FIXABLE in request.first_text else _evaluate(request),
    )
    # Where an answer must have a shape, there is no room for words, so the request is refused with them.
    refusal = HttpError(400, "invalid_request_error", NO_LINES)
    return lambda request: refusal if request.schema and role_of(request) == "agent" else cast(request)


def _agent(request: Request) -> Reply:
    tag, task, step = _task(request)
    if task == story.HARD:
        return story.stuck(request)
    if lines := LINES.get(task):
        return lines[min(step, len(lines) - 1)]
    return say(f"BLOCKED: {NO_LINES}" if tag in ("report", "goal") else NO_LINES)


def _evaluate(request: Request) -> Reply:
    if GOAL in request.first_text and "divmod" in request.first_text:
        return verdict("met", "split now hands out the remainder, so the shares add up for any bill.")
    return verdict("impossible", NO_LINES)


def _task(request: Request) -> tuple[str, str, int]:
    """The latest task of a conversation, its tag, and the number of replies since it was set."""
    tag, task, step = "", "", 0
    for message in request.messages:
        if message["role"] == "assistant":
            step += 1
        elif found := TASK.findall(text_of(message["content"])):
            (tag, task), step = found[-1], 0
    return tag, task, step
