"""What a message is: a command, a request, steering, a report, or none of the bot's business."""

import contextlib
import re
from functools import partial
from typing import Literal

from sqlmodel import Session

from bot.access import REFUSALS
from bot.commands.asked import Asked
from bot.commands.goals import repo_for
from bot.commands.grammar import LONGEST, Command
from bot.commands.home import publish_home
from bot.commands.proposals import Wish, ask_for_proposal, asks_for_a_loop, on_wish
from bot.commands.skills import on_listing
from bot.commands.verbs import carry_out, is_command
from bot.errors import UsageError
from bot.feedback.follow_ups import after_reply
from bot.feedback.revisions import revise_report
from bot.feedback.signals import takes_it
from bot.feedback.watches import watch_of
from bot.loops.proactive import file_reports
from bot.loops.turn import start_turn
from bot.parts import Handlers, Parts
from bot.slack.content import Content, escape
from bot.slack.messages import Deletion, Edit, Message
from bot.slack.outbox import Place
from bot.store.inbox_worker import Effect
from bot.store.tables import Inbox
from bot.threads.places import latest_run
from bot.threads.steering import steer
from bot.triage.reports import report_at

STOP = re.compile(
    r"(?i)\W*(?:(?:please|ok|okay|no|wait)\W+)*(?:stop|cancel|abort)"
    r"(?:\W+(?:(?<=:)\w[\w+-]*(?=:)|it|that|this|now|please|stop|working|(?:the )?run|thanks|loopbot))*+\W*"
)
NAMED_REPO = re.compile(r"(?i)(?<!\S)(?:--|[—–])repo[= ]+`?([\w.-]+)`?")


async def on_command(parts: Parts, item: Inbox) -> Effect:
    """A slash command or a click."""
    sent = item.payload
    asked = Asked(item.key, sent["user"], Place(sent["channel"], sent["thread_ts"]), sent["response_url"])
    return await carry_out(parts, asked, sent["text"])


async def on_message(parts: Parts, item: Inbox) -> Effect | None:
    message = Message.model_validate(item.payload)
    # No other bot is ever answered, so two bots cannot talk each other into a loop.
    if message.user and not message.bot_id and (message.direct or parts.slack.me.user in message.mentions):
        return await _on_address(
            parts, Asked(item.key, message.user, Place(message.channel, message.thread_ts), message=message)
        )
    if message.thread_ts:
        return await _on_reply(parts, item.key, message)
    return partial(_offer_as_report, message=message)


async def on_change(parts: Parts, item: Inbox) -> Effect:
    change = Edit.model_validate(item.payload) if "message" in item.payload else Deletion.model_validate(item.payload)
    return partial(revise_report, change=change)


async def _on_address(parts: Parts, asked: Asked) -> Effect | None:
    message, me = asked.message, parts.slack.me.user
    assert message
    raw = re.sub(rf"<@{me}(?:\|[^>]*)?>[:,]?", "", message.raw).strip()
    request = re.sub(rf"^\s*@{me}[:,]?", "", message.text).replace(f"@{me}", "Loopbot").strip()
    if not await parts.gatekeeper.allowed(asked.user, "stop"):
        return await _turn_away(parts, asked, message)
    run = await parts.db.transact(partial(latest_run, place=Place(message.channel, message.root)))
    if run and not run.ending and STOP.fullmatch(request):
        return await carry_out(parts, asked, f"stop R{run.id}")
    if (raw or not (request or message.thread_ts)) and len(raw) <= LONGEST and is_command(raw):
        return await carry_out(parts, asked, raw)
    if not await parts.gatekeeper.allowed(asked.user, "command"):
        return await _turn_away(parts, asked, message)
    request = request or parts.prompts.note("bare_mention")
    if run and not run.ending:
        return await steer(parts, message, request, run)
    try:
        repo = parts.config.repo(option[1]).name if (option := NAMED_REPO.search(request)) else None
    except UsageError as error:
        return asked.answer(escape(str(error)))
    if asks_for_a_loop(request):
        with contextlib.suppress(UsageError):  # with no repository to work on, it can still be answered
            options = {"repo": [repo or await repo_for(parts, asked, Command(request))]}
            return partial(ask_for_proposal, wish=Wish(asked, Command(NAMED_REPO.sub("", request).strip(), options)))
    return await start_turn(parts, message, request, run, repo)


async def _turn_away(parts: Parts, asked: Asked, message: Message) -> Effect | None:
    """In a watched channel, what an outsider says to the bot is a report like any other."""
    watch = await parts.db.transact(partial(watch_of, channel=message.channel))
    if watch and not message.thread_ts:
        return partial(_offer_as_report, message=message)
    if (await parts.directory.channel(message.channel)).shared:
        return None
    return lambda session: asked.reply(session, Content(text=REFUSALS["command"]))


async def _on_reply(parts: Parts, key: str, message: Message) -> Effect | None:
    """People talking to each other never wake the bot."""
    place = Place(message.channel, message.root)
    run, report = await parts.db.transact(
        lambda session: (latest_run(session, place), report_at(session, message.channel, message.root))
    )
    if message.bot_id or not message.user:
        return None
    if run and not run.ending:
        if STOP.fullmatch(message.text) and await parts.gatekeeper.allowed(message.user, "stop"):
            return await carry_out(parts, Asked(key, message.user, place, message=message), f"stop R{run.id}")
        for_the_bot = message.user in (run.person, report and report.reporter) and not message.mentions
        takes_over = run.report_id and takes_it(message.text)
        if for_the_bot and not takes_over and await parts.gatekeeper.allowed(message.user, "command"):
            return await steer(parts, message, message.text, run)
    return await after_reply(parts, message, report) if report else None


def _offer_as_report(session: Session, message: Message) -> Literal["forget"] | None:
    # If the channel is watched later, its first scan must find this message new.
    return None if file_reports(session, message.channel, [message]) else "forget"


HANDLERS: Handlers = {
    "message": on_message,
    "change": on_change,
    "command": on_command,
    "wish": on_wish,
    "skills": on_listing,
    "home": publish_home,
}
