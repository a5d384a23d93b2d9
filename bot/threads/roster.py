"""A family's parts, one to a line, for its status card and for the reply at its end."""

from itertools import zip_longest

from sqlmodel import Session

from bot.runs.family import Family
from bot.slack import content
from bot.slack.content import code, escape
from bot.store.tables import Pull, Run
from bot.text import headline
from bot.threads.branches import pull_of


def roster(session: Session, family: Family, *, guests: bool = False, reasons: bool = False) -> list[str]:
    """Guests see status, and nothing that may hold code."""
    lines = []
    for number, (order, child) in enumerate(zip_longest(family.orders, family.children), 1):
        name = f"Part {number}" if guests else escape(headline(order.title))
        if not child:
            lines.append(f"• {name}: {_unstarted(family, number - 1)}")
            continue
        pull = pull_of(session, child.repo, child.spec["branch"])
        facts = [child.ending or child.state, "" if guests else _whereabouts(child, pull, reasons)]
        lines.append(f"• R{child.id} {name}: {', '.join(filter(None, facts))}")
        if reasons and not (pull and child.ending == "done"):
            lines[-1] += f". {escape(headline(' '.join(child.reason.split()), 500))}"
    return lines


def _unstarted(family: Family, part: int) -> str:
    if part in family.due:
        return "starts when there is room for its pull request"
    return "not started" if family.over or family.parent.stopped_by else "waits for the pilot"


def _whereabouts(child: Run, pull: Pull | None, final: bool) -> str:
    if pull:
        return content.link(pull.url, f"pull request #{pull.number}") if pull.url else f"branch {code(pull.branch)}"
    return "patch attached" if final and child.patch else ""
