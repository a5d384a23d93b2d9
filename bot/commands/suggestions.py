"""/loopbot suggest."""

from sqlmodel import Session

from bot.commands.asked import BUTTON_ONLY, Asked, Verb
from bot.commands.grammar import Command
from bot.commands.targets import CHANNEL, channel_named
from bot.digests.survey import DAYS, Proposal, Survey, survey
from bot.digests.wording import Wording, wording_for
from bot.errors import LoopbotError, Unavailable
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import Block, Button, Content, escape
from bot.store.database import Work
from bot.store.inbox import receive
from bot.text import counted, headline

QUESTIONS = {
    "checkable": "Can it be checked?",
    "clear": "Is the goal clear?",
    "rhythmic": "Does it come on a rhythm?",
}
MOST_LINKS = 5
LONGEST_LINE = 160


async def suggest(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    """Reading may take minutes, so it gets a lane of its own: the person's next command may be a stop."""
    channel = content.channel((await channel_named(parts, asked, command.text)).id)
    sent = {"user": asked.user, "channel": asked.place.channel, "thread_ts": asked.place.thread_ts}
    sent |= {"text": f"survey {channel}", "response_url": asked.response_url}

    def hand_over(session: Session) -> None:
        receive(session, "command", f"survey/{asked.key}", sent, lane=f"survey:{asked.user}")
        asked.reply(session, f"Reading the last {DAYS} days of {channel} for chores that repeat.")

    return hand_over


async def run_survey(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    channel = (await channel_named(parts, asked, command.text)).id
    try:
        found = await survey(parts, channel, asked.user)
    except Unavailable as outage:  # nobody wants proposals hours after asking
        raise LoopbotError(f"I cannot suggest anything now. {outage} Ask again later.") from None
    wording = await wording_for(parts, [proposal.chore.model_dump_json() for proposal in found.proposals])
    return lambda session: asked.reply(session, _card(channel, found, wording))


def _card(channel: str, found: Survey, wording: Wording) -> Content:
    read = counted(found.messages, "message")
    span = f"{read} from the last {DAYS} days" if found.whole else f"the newest {read}"
    heading = f"I read {span} of {content.channel(channel)}"
    if not found.proposals:
        return Content(text=f"{heading}, and found no chore that repeats.")
    blocks = content.section(f"{heading}. Nothing starts until you press a button.")
    return Content(text=heading, blocks=blocks + [b for one in found.proposals for b in _proposal(one, wording)])


def _proposal(proposal: Proposal, wording: Wording) -> list[Block]:
    chore, seen = proposal.chore, proposal.occasions
    title = wording.plain(headline(chore.title, LONGEST_LINE)) or "A chore"
    lines = [f"*{title}*, seen {len(seen)} times {wording.links(seen[-MOST_LINKS:])}"]
    for name, question in QUESTIONS.items():
        answer = getattr(chore, name)
        lines.append(
            f"• {question} {'Yes' if answer.yes else 'No'}. {wording.plain(headline(answer.why, LONGEST_LINE))}"
        )
    blocks = content.section("\n".join(lines))
    if not proposal.command:
        return blocks + content.context("I have no loop to offer for this as it stands.")
    # A button's value is read as Slack delivers typed text, with its entities.
    start = Button("Start this loop", "suggestion", escape(proposal.command), "primary")
    return blocks + content.preformatted(proposal.command) + content.buttons(start)


VERBS = (
    Verb("suggest", suggest, "/loopbot suggest #ops", "propose loops for a channel's chores", shape=f"{CHANNEL}|"),
    Verb("survey", run_survey, shape=BUTTON_ONLY),
)
