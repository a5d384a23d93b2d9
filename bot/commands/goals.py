"""/goal."""

from collections.abc import Awaitable, Callable
from functools import partial

from sqlmodel import Session

from bot.commands import control
from bot.commands.asked import BUTTON_ONLY, Asked, Verb
from bot.commands.grammar import Command
from bot.commands.managing import manage
from bot.commands.proposals import Wish, ask_for_proposal, close_wish, held_wish, spec_of
from bot.errors import UsageError
from bot.feedback.watches import default_repo
from bot.loops.goal import start_goal
from bot.loops.turn import start_turn
from bot.parts import Parts
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.threads.places import latest_run
from bot.threads.steering import steer


async def goal(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    if managed := await manage("goal", parts, asked, command):
        return managed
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
            asked.reply(session, "I cannot speak freely here, so the goal runs in our direct messages.")

    return begin


async def repo_for(parts: Parts, asked: Asked, command: Command) -> str:
    if name := command.option("repo"):
        return parts.config.repo(name).name
    if name := await default_repo(parts, asked.place.channel, command.text):
        return name
    if not parts.config.repos:
        raise UsageError("That needs a repository. The operator adds one under [repos.NAME] in loopbot.toml.")
    raise UsageError(f"Say which repository with --repo. I know: {', '.join(parts.config.repos)}.")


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
    *(Verb(verb.__name__, verb, shape=BUTTON_ONLY) for verb in (confirm, once, drop)),
)
