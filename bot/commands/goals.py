"""/goal."""

import re
from functools import partial

from sqlmodel import Session, col, select

from bot.commands import control, seeing
from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import ID
from bot.errors import UsageError
from bot.loops.goal import start_goal
from bot.loops.parts import Parts
from bot.loops.turn import default_repo
from bot.loops.watch import watch_of
from bot.runs.goals import caps_from, goal_from, goal_spec
from bot.runs.queue import LIVE
from bot.slack.content import Content
from bot.store.database import Work
from bot.store.tables import Run


async def goal(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    if not command.options:
        if command.text.lower() in ("", "list"):
            return await seeing.list_goals(parts, asked, command)
        if asking := re.fullmatch(rf"(?i)(stop|status)(?:\s+({ID}))?", command.text):
            run_id = asking[2] or await parts.db.transact(partial(_own_goal, asked=asked))
            verb = control.stop if asking[1].lower() == "stop" else seeing.status
            return await verb(parts, asked, Command(f"R{run_id}" if run_id.isdecimal() else run_id))

    option = command.option
    caps = caps_from(parts.config.caps, option("rounds"), option("budget"))
    check = goal_from(option("check"), option("at-least"), option("at-most"), command.options.get("allow", []))
    spec = goal_spec(command.text, await repo_for(parts, asked, command), check, caps)
    await control.require_budget(parts, asked, caps.usd)
    start, moved = await start_goal(parts, spec, asked.key, asked.user, asked.place, asked.message)

    def begin(session: Session) -> None:
        start(session)
        if moved:
            asked.reply(session, Content(text="I cannot speak freely here, so the goal runs in our direct messages."))

    return begin


async def repo_for(parts: Parts, asked: Asked, command: Command) -> str:
    if name := command.option("repo"):
        return parts.config.repo(name).name
    watch = await parts.db.transact(partial(watch_of, channel=asked.place.channel))
    if name := default_repo(parts, watch.spec["repo"] if watch else None, command.text):
        return name
    if not parts.config.repos:
        raise UsageError("That needs a repository. The operator adds one under [repos.NAME] in loopbot.toml.")
    raise UsageError(f"Say which repository with --repo. I know: {', '.join(parts.config.repos)}.")


def _own_goal(session: Session, asked: Asked) -> str:
    """The one goal under way that the person must mean."""
    live = session.exec(select(Run).where(LIVE, Run.kind == "goal").order_by(col(Run.id))).all()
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
        shape="(?s).*",
    ),
)
