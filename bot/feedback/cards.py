"""A report's one message: a question, a link to the first report, or later the status of its fix."""

import time

from sqlmodel import Session, select

from bot.feedback.echoes import use_allowance
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import Block, Button, Content, escape
from bot.slack.outbox import Place, show
from bot.store.inbox import notify
from bot.store.tables import Loop, Outbox, Report
from bot.threads.buttons import button
from bot.triage.reports import checksum, wording
from bot.values import day_of


def report_card_key(report: Report) -> str:
    return f"report:{report.id}" + (f":{report.reopened}" if report.reopened else "")


def report_place(report: Report) -> Place:
    return Place(report.work_channel) if report.work_channel else Place(report.channel, report.ts)


def link_to(parts: Parts, report: Report, label: str) -> str:
    return content.link(parts.slack.permalink(report.channel, report.ts), label)


def corrections(report_id: int) -> list[Button]:
    return [button("I'll take it", f"mine {report_id}"), button("Not a bug", f"notbug {report_id}")]


def fix_button(report: Report, label: str) -> Button:
    return button(label, f"fix {report.id} {checksum(wording(report))}", "primary")


def say(session: Session, report: Report, card: Content, key: str = "", place: Place | None = None) -> None:
    """Show the report's card, unless its sender has had a day's replies."""
    key = key or report_card_key(report)
    if _exists(session, key) or use_allowance(session, report, "replies"):
        show(session, key, place or report_place(report), card)
        return
    text = (
        f"One sender has posted a great many reports to L{report.loop_id} today, so I stopped replying to them. "
        "I still triage them, and `/loopbot reports` in that channel lists them with their buttons."
    )
    owner = session.get_one(Loop, report.loop_id).owner
    notify(session, f"muted/{report.loop_id}/{day_of(time.time())}", text, person=owner)


def amend(session: Session, report: Report, text: str) -> None:
    """Replace whatever was shown of the report, and post nothing new."""
    for key in (report_card_key(report), urgent_key(report), answer_key(report)):
        if _exists(session, key):
            show(session, key, report_place(report), Content(text=text))


def urgent_key(report: Report) -> str:
    return f"urgent:{report.id}"


def answer_key(report: Report) -> str:
    return f"answer:{report.id}"


def to_reporter(parts: Parts, report: Report, words: str, *choices: Button) -> Content:
    """Words for its thread; in a shared channel, the offer to post them there."""
    if report.work_channel:
        return offer(parts, report, words, *choices)
    return content.card(words, *choices)


def offer(parts: Parts, report: Report, words: str, *choices: Button) -> Content:
    report.draft = words
    text = f"Outsiders can read {link_to(parts, report, 'this message')}, so I have not replied. I would say:"
    post_it = button("Post this there", f"tell {report.id} {checksum(words)}", "primary")
    blocks = content.section(text) + content.section(words) + _covered(report) + content.buttons(post_it, *choices)
    return Content(text="Shall I post this reply?", blocks=blocks)


def approval(parts: Parts, report: Report, why: str) -> Content:
    subject = link_to(parts, report, "This report") + (f" ({escape(report.title)})" if report.split else "")
    text = f"{subject} looks like a bug. {why} Shall I try to fix it, for ${parts.config.caps.run_usd:.2f} at most?"
    choices = (fix_button(report, "Fix it"), button("Leave it", f"leave {report.id}"), *corrections(report.id))
    blocks = content.section(text) + _covered(report) + content.buttons(*choices)
    return Content(text=f"Shall I fix this? {escape(report.title)}", blocks=blocks)


def alarm(parts: Parts, report: Report, *, readable: bool, fixing: bool) -> Content:
    """Someone outside a private channel gets the link, and none of its words."""
    text = (
        f":rotating_light: {link_to(parts, report, 'This report')} looks like an outage or a security problem. "
        "I said nothing of it in the channel, and will not fix it unless told to."
    )
    blocks = content.section(text if readable else f"{text} It is in a private channel that you are not in.")
    if readable:
        fix = [fix_button(report, "Not urgent: fix it in the open")] * fixing
        blocks += _covered(report) + content.buttons(*corrections(report.id), *fix)
    return Content(text="An outage or a security problem was reported.", blocks=blocks)


def _covered(report: Report) -> list[Block]:
    """A click covers exactly the text shown here."""
    return content.preformatted(wording(report))


def _exists(session: Session, key: str) -> bool:
    return session.exec(select(Outbox.id).where(Outbox.key == key)).first() is not None
