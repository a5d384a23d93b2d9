"""Every command, and the one way in which any of them is carried out."""

import difflib
import re

from sqlmodel import Session

from bot.commands import control, digests, goals, issues, pilot, reports, seeing, skills, suggestions, timed, watching
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command, as_typed, parse, unquoted
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import code, escape
from bot.store.brake import why_halted
from bot.store.database import Work

_LEADING = re.compile(r"(?is)(?P<slash>/loopbot\b\s*/?|/)?(?P<verb>[a-z]*)\b:?\s*(?P<rest>.*)")


async def help_(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    lines = [
        "Mention me with a question or a change, or use a command. Each also works after a mention, in threads too."
    ]
    lines += [f"• {code(verb.example)}  {verb.about}" for verb in VERBS.values() if verb.about]
    return lambda session: seeing.reply_lines(session, asked, lines)


_HELP = Verb("help", help_, "/loopbot help", "this list", needs="stop", shape=r"[?!.]*")
_GROUPS = (goals, timed, issues, watching, pilot, digests, reports, seeing, control, skills, suggestions)
VERBS: dict[str, Verb] = {verb.name: verb for group in _GROUPS for verb in group.VERBS} | {"help": _HELP}


def is_command(raw: str) -> bool:
    """Whether the words after a mention are a command. "list the open bugs" is a question, and "list" is not."""
    found = _LEADING.match(unquoted(as_typed(raw)))
    if not found:
        return not raw.strip()
    if not (verb := VERBS.get(found["verb"].lower())):
        return "loopbot" in (found["slash"] or "").lower()
    if found["slash"]:
        return True
    try:
        command = parse(found["rest"], verb.options)
    except UsageError:
        return bool(verb.options and re.fullmatch(verb.shape, re.split(r"\s*(?:--|[—–])", found["rest"])[0]))
    return bool(re.fullmatch(verb.shape, command.text) or command.options.keys() & {"until", "if", "run", "source"})


async def carry_out(parts: Parts, asked: Asked, raw: str) -> Work[None]:
    """A mistake is answered with its cause and an example, and changes nothing."""
    example = ""

    def complain(session: Session, error: LoopbotError) -> None:
        has_one = "For example" in str(error)
        text = escape(str(error)) + (f"\nFor example: {code(example)}" if example and not has_one else "")
        asked.reply(session, content.shorten(text, 3000))

    try:
        verb, rest = _split(raw)
        await parts.gatekeeper.require(asked.user, verb.needs)
        example = verb.example
        work = await verb.run(parts, asked, parse(rest, verb.options))
    except Unavailable:
        raise
    except LoopbotError as error:
        mistake = error
        return lambda session: complain(session, mistake)

    def attempt(session: Session) -> None:
        try:
            with session.begin_nested():
                work(session)
        except UsageError as error:
            complain(session, error)
        if not control.EVERYTHING.fullmatch(rest) and (reason := why_halted(session)):
            asked.reply(session, f":octagonal_sign: {escape(reason)}", "brake")

    return attempt


def _split(raw: str) -> tuple[Verb, str]:
    text = unquoted(as_typed(raw))
    found = _LEADING.match(text)
    if not text or (found and not found["verb"] and not found["rest"]):
        return _HELP, ""
    name = found["verb"].lower() if found else ""
    if not found or name not in VERBS:
        near = difflib.get_close_matches(name, [verb.name for verb in VERBS.values() if verb.about], n=1)
        advice = f"Did you mean `{VERBS[near[0]].example}`?" if near else "`/loopbot help` lists them."
        raise UsageError(f"There is no command {name or text.split()[0]}. {advice}")
    return VERBS[name], found["rest"]
