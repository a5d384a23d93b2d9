"""The button with which a member has an outsider's GitHub issue fixed."""

from sqlmodel import Session, select

from bot.children import start_family
from bot.chores.issues import mark_of, on_github, order_for
from bot.commands.asked import BUTTON_ONLY, Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import visible_loop
from bot.errors import UsageError
from bot.github.issues import issue_if_open
from bot.parts import Parts
from bot.runs.queue import LIVE
from bot.skills.names import TRIAGE
from bot.store.database import Work
from bot.store.tables import Run
from bot.threads.branches import on_branch
from bot.timed.spec import place_for


async def attempt(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """The click covers the text as it stood when it was sorted."""
    name, number, mark = [*command.text.split(), "", "", ""][:3]
    loop = await visible_loop(parts, asked, name)
    if loop.spec.get("chore") != TRIAGE or not number.isdecimal():
        raise UsageError(f"That is for the buttons of a {TRIAGE} loop.")
    repo = loop.spec["repo"]
    if not (issue := await issue_if_open(*on_github(parts, repo), int(number))):
        raise UsageError(f"Issue {number} is no longer open.")
    if mark_of(issue) != mark:
        raise UsageError(f"Issue {number} was edited after I sorted it. Read it again, and ask me in your own words.")
    order, place = order_for(issue), await place_for(parts, loop)

    def start(session: Session) -> None:
        same = on_branch(repo, order.branch) | (LIVE & (Run.spec["title"].as_string() == order.title))
        if earlier := session.exec(select(Run.id).where(same)).first():
            raise UsageError(f"Issue {number} was already taken up as R{earlier}.")
        where = {"channel": place.channel, "thread_ts": place.thread_ts}
        run = start_family(session, parts.config, order.title, repo, [order], person=asked.user, **where)
        asked.reply(session, f"R{run.id} takes up issue {number}.")

    return start


VERBS = (Verb("attempt", attempt, shape=BUTTON_ONLY),)
