"""/goal."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from sqlmodel import Session, col, select

from bot.commands import control, seeing
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.proposals import Wish, ask_for_proposal, close_wish, held_wish, spec_of
from bot.commands.targets import ID
from bot.errors import UsageError
from bot.feedback.watches import default_repo
from bot.loops.goal import start_goal
from bot.loops.turn import start_turn
from bot.parts import Parts
from bot.runs.queue import LIVE, NO_CHILD
from bot.slack.content import Content
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.store.tables import Run
from bot.threads.places import latest_run
from bot.threads.steering import steer

BUTTON_ONLY = "(?!)"  # after a mention, "drop 3" is a request


async def goal(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    asking = None if command.options else re.fullmatch(rf"(?i)(stop|cancel|status)(?:\s+({ID}))?", command.text)
    stopping = asking and asking[1].lower() != "status"
    if not stopping:
        await parts.gatekeeper.require(asked.user, "command")
    if asking:
        run_id = asking[2] or await parts.db.transact(partial(_own_goal, asked=asked))
        verb = control.stop if stopping else seeing.status
        return await verb(parts, asked, Command(f"R{run_id}" if run_id.isdecimal() else run_id))
    if not command.options and command.text.lower() in ("", "list"):
        return await seeing.list_goals(parts, asked, command)
    if command.text.lower() in ("help", "?"):
        raise UsageError("Say what the goal is, and if you can, which command checks it.")

    await control.require_budget(parts, asked, spec_of(command, parts.config.caps).caps.usd)
    repo = await repo_for(parts, asked, command)
    wish = Wish(asked, Command(command.text, command.options | {"repo": [repo]}))
    return await _start(parts, wish, asked) if "check" in command.options else partial(ask_for_proposal, wish=wish)


async def confirm(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    return await _settle(parts, asked, command, lambda wish: _start(parts, wish, asked))


async def once(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """The mention was not meant as a goal after all."""

    async def turn(wish: Wish) -> Work[None]:
        if not (message := wish.asked.message):
            raise UsageError("That was no mention. Mention me with the request instead.")
        previous = await parts.db.transact(partial(latest_run, place=Place(message.channel, message.root)))
        if previous and not previous.ending:
            return await steer(parts, message, wish.command.text, previous)
        return await start_turn(parts, message, wish.command.text, previous, wish.command.option("repo"))

    return await _settle(parts, asked, command, turn)


async def drop(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    async def nothing(_: Wish) -> Work[None]:
        return asked.answer("Dropped. Nothing was started.")

    return await _settle(parts, asked, command, nothing)


async def _settle(
    parts: Parts, asked: Asked, command: Command, choice: Callable[[Wish], Awaitable[Work[None]]]
) -> Work[None]:
    work = await choice(await parts.db.transact(partial(held_wish, token=command.text, user=asked.user)))

    def settle(session: Session) -> None:
        close_wish(session, command.text)
        work(session)

    return settle


async def _start(parts: Parts, wish: Wish, asked: Asked) -> Work[None]:
    """It runs where it was wished for; `asked` is the command or the click that starts it."""
    spec = spec_of(wish.command, parts.config.caps)
    start, moved = await start_goal(parts, spec, wish.asked.key, asked.user, wish.asked.place, wish.asked.message)

    def begin(session: Session) -> None:
        start(session)
        if moved:
            asked.reply(session, Content(text="I cannot speak freely here, so the goal runs in our direct messages."))

    return begin


async def repo_for(parts: Parts, asked: Asked, command: Command) -> str:
    if name := command.option("repo"):
        return parts.config.repo(name).name
    if name := await default_repo(parts, asked.place.channel, command.text):
        return name
    if not parts.config.repos:
        raise UsageError("That needs a repository. The operator adds one under [repos.NAME] in loopbot.toml.")
    raise UsageError(f"Say which repository with --repo. I know: {', '.join(parts.config.repos)}.")


def _own_goal(session: Session, asked: Asked) -> str:
    """The one goal under way that the person must mean."""
    live = session.exec(select(Run).where(LIVE, NO_CHILD, Run.kind == "goal").order_by(col(Run.id))).all()
    meant = [run for run in live if run.person == asked.user] or [
        run for run in live if run.channel == asked.place.channel
    ]
    if len(meant) != 1:
        ids = ", ".join(f"R{run.id}" for run in meant)
        raise UsageError(f"Say which: {ids}." if meant else "No goal of yours, or in this channel, is under way.")
    return f"R{meant[0].id}"


VERBS = (
    Verb(
        "goal",
        goal,
        '/goal speed up the home page --check "npm run score" --at-least 90 --rounds 5 --budget $2',
        "work until a check passes",
        ("repo", "check", "at-least", "at-most", "rounds", "budget", "allow"),
        needs="stop",  # any member may stop a goal; the rest is checked inside
        shape="(?s).*",
    ),
    *(Verb(verb.__name__, verb, "", shape=BUTTON_ONLY) for verb in (confirm, once, drop)),
)
