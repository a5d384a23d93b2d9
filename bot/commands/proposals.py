"""A goal in plain words becomes a card with an exact command. Only the person's click starts it."""

import re
import secrets
import time
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from sqlmodel import Session, col, delete, select, update

from bot.commands.asked import Asked
from bot.commands.grammar import Command
from bot.commands.proposer import Proposal, propose
from bot.config import Caps
from bot.errors import LoopbotError, UsageError
from bot.parts import Parts
from bot.runs.goals import caps_from, goal_from, goal_spec
from bot.runs.spec import RunSpec
from bot.slack import content
from bot.slack.content import Content, escape
from bot.store.database import Work
from bot.store.inbox import receive
from bot.store.tables import Inbox
from bot.threads.buttons import button
from bot.threads.cards import terms_of
from bot.values import DAY

HELD = "held"  # an inbox item that no worker takes: it waits for a click
HELD_SECONDS = DAY
GONE = "That goal was already started or dropped, or is over a day old. `/goal` lists those under way."

_COUNT = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten)"
_MOST = r"(?:at most|max(?:imum)?|up to|no more than|tops)"
_QUESTION = re.compile(r"(?i)\W*(?:why|what|how|when|where|which|who|is|are|was|did|does|should|explain|tell)\b")
_LOOP = re.compile(
    rf"(?i)[,;.(—–]\s*(?:(?:in|within|with)\s+)?(?:{_MOST}\s+)?{_COUNT}\s+(?:tries|attempts|rounds)(?:\s+{_MOST})?\W*$"
    r"|(?:^|[,;.]\s*|\band )(?:please )?(?:keep (?:going|trying|working|iterating|at it)|iterate|don.t stop) until\b"
    r"|^(?:please |can you |could you )?(?:get|bring|raise|push|lower|reduce)\b.{0,60}\b(?:lighthouse|coverage)\b"
    r".{0,40}\b(?:to|above|over|below|under)(?: at least| at most)? \d"
)


@dataclass(frozen=True)
class Wish:
    asked: Asked
    command: Command  # of /goal, with its --repo


WISH = TypeAdapter(Wish)


def asks_for_a_loop(request: str) -> bool:
    """Decided without a model, so that an ordinary mention pays for nothing. In doubt, it is an ordinary mention."""
    return len(request) < 1000 and not _QUESTION.match(request) and bool(_LOOP.search(request))


def spec_of(command: Command, caps: Caps) -> RunSpec:
    option = command.option
    check = goal_from(option("check"), option("at-least"), option("at-most"), command.options.get("allow", []))
    return goal_spec(command.text, option("repo") or "", check, caps_from(caps, option("rounds"), option("budget")))


def ask_for_proposal(session: Session, wish: Wish) -> None:
    """In a lane of its own, so that the person's next command, which may be a stop, does not wait for the model."""
    receive(session, "wish", wish.asked.key, WISH.dump_python(wish, mode="json"))


async def on_wish(parts: Parts, item: Inbox) -> Work[None]:
    wish, caps = WISH.validate_python(item.payload), parts.config.caps
    asked, typed = wish.asked, wish.command
    try:
        proposal = await propose(parts, asked.user, typed.text, parts.config.repo(typed.options["repo"][0]))
        command = _completed(typed, proposal, caps)
        spec = spec_of(command, caps)
    except LoopbotError as error:
        advice = 'Nothing was started. Try again, or name the check yourself with `--check "COMMAND"`.'
        return asked.answer(f"I could not propose a check. {escape(str(error))} {advice}")
    lowered = (proposal.rounds or 0) > spec.caps.rounds or (proposal.budget or 0) > spec.caps.usd
    token = secrets.token_hex(8)

    def offer(session: Session) -> None:
        session.exec(delete(Inbox).where(col(Inbox.state) == HELD, col(Inbox.created) < time.time() - HELD_SECONDS))
        payload = WISH.dump_python(Wish(asked, command), mode="json")
        session.add(Inbox(key=_key(token), kind="proposal", lane=item.lane, state=HELD, payload=payload))
        asked.reply(session, _card(token, Wish(asked, command), spec, lowered))

    return offer


def held_wish(session: Session, token: str, user: str) -> Wish:
    fresh = (Inbox.key == _key(token), Inbox.state == HELD, Inbox.created > time.time() - HELD_SECONDS)
    if not (item := session.exec(select(Inbox).where(*fresh)).first()):
        raise UsageError(GONE)
    wish = WISH.validate_python(item.payload)
    if wish.asked.user != user:
        raise UsageError("Only the person who asked for that goal can confirm it.")
    return wish


def close_wish(session: Session, token: str) -> None:
    """Of two clicks, only one gets past this."""
    held = update(Inbox).where(col(Inbox.key) == _key(token), col(Inbox.state) == HELD)
    if not session.exec(held.values(state="done", payload={})).rowcount:
        raise UsageError(GONE)


def _key(token: str) -> str:
    return f"proposal:{token}"


def _completed(typed: Command, proposal: Proposal, caps: Caps) -> Command:
    """What the person typed stands, and the model can only lower a cap."""
    check = (proposal.check or "").strip()
    if not check.isprintable():
        raise LoopbotError("The model's check was not one line of plain text.")
    proposed: dict[str, Any] = {"check": check or None}
    if check:
        proposed |= {"at-least": proposal.at_least, "at-most": proposal.at_most}
    proposed["rounds"] = min(max(proposal.rounds or 0, 0) or caps.rounds, caps.rounds)
    proposed["budget"] = min(max(proposal.budget or 0, 0) or caps.run_usd, caps.run_usd)
    options = {name: [_typed(value)] for name, value in proposed.items() if value is not None}
    return Command(typed.text, options | typed.options)


def _typed(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:f}".rstrip("0").rstrip(".")


def _card(token: str, wish: Wish, spec: RunSpec, lowered: bool) -> Content:
    options = [
        f"--{name} " + (value if name != "check" else f"```{value}```" if "`" in value else f"`{value}`")
        for name, values in wish.command.options.items()
        for value in values
    ]
    lines = ["*Start this goal?*", *terms_of(spec)]
    lines += ["A cap above the default must be typed, as `--rounds` or `--budget`."] * lowered
    choices = [button("Confirm", f"confirm {token}", "primary"), button("Cancel", f"drop {token}")]
    choices += [button("Just do it once", f"once {token}")] * bool(wish.asked.message)
    blocks = content.section("\n".join(lines)) + content.preformatted(" ".join(["/goal", spec.task, *options]))
    blocks += content.context("To change anything, send that command with your changes.")
    return Content(text="Start this goal?", blocks=blocks + content.buttons(*choices))
