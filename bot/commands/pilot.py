"""pilot: what a watch would have done with a channel's last week."""

import time
from functools import partial

from bot.commands.asked import Asked, Verb
from bot.commands.grammar import Command
from bot.commands.seeing import reply_lines
from bot.commands.targets import CHANNEL, channel_named
from bot.errors import LoopbotError, Unavailable
from bot.model.accounts import Account
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.history import history
from bot.store.database import Work
from bot.triage.pilot import ACTIONS, Decision, try_out
from bot.triage.sampling import Sample
from bot.triage.states import urgency
from bot.values import DAY

DAYS = 7
SAMPLE = 50
LISTED = 15


async def pilot(parts: Parts, asked: Asked, command: Command) -> Work[None]:
    channel = await channel_named(parts, asked, command.text)
    name = content.channel(channel.id)
    reading = Content(text=f"I am reading the last week of {name}. Only you will see the result.")
    await parts.db.transact(partial(asked.reply, content=reading, part=-1))
    sample = await _last_week(parts, channel.id)
    if not sample.messages:
        return asked.answer(f"Nobody wrote in {name} in the last {DAYS} days, so there is nothing to try.")
    writers = {message.user for message in sample.chosen if message.user}
    trusted = {user for user in writers if await parts.gatekeeper.allowed(user, "command")}
    account = Account(parts.db.transact, person=asked.user)
    try:
        result = await try_out(sample, DAYS, trusted, account, parts.model, parts.config, parts.prompts)
    except Unavailable as outage:  # somebody is waiting, and would not want the answer tomorrow
        raise LoopbotError(f"{outage} Ask for the pilot again later.") from None
    work = [decision for decision in result.decisions if decision.action != "leave"]
    work.sort(key=lambda decision: (decision.action != "escalate", decision.kind != "bug", urgency(decision.severity)))
    lines = [
        f":test_tube: *If I had watched {name} last week.* Nothing was posted or pushed.",
        *map(escape, result.summary()),
        *(f"• {escape(assumption)}" for assumption in result.month.assumptions),
        *([f"*The {min(len(work), LISTED)} that matter most*"] if work else []),
        *(_line(parts, channel.id, decision) for decision in work[:LISTED]),
    ]
    return partial(reply_lines, asked=asked, lines=lines)


async def _last_week(parts: Parts, channel: str) -> Sample:
    sample, now, me = Sample(SAMPLE), time.time(), parts.slack.me
    async for page in history(parts.slack, channel, str(now - DAYS * DAY), str(now)):
        for message in page:
            if not me.wrote(message) and me.user not in message.mentions:
                sample.offer(message)
    return sample


def _line(parts: Parts, channel: str, decision: Decision) -> str:
    link = content.link(parts.slack.permalink(channel, decision.ts), decision.title)
    return f"• {link} ({decision.kind}): I would {ACTIONS[decision.action]}"


VERBS = (
    Verb("pilot", pilot, "/loopbot pilot #feedback", "try a watch on last week, and see its cost", shape=f"{CHANNEL}|"),
)
