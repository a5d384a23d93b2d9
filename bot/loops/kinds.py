"""The kinds of loop, and what each does when its time comes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.loops import watch
from bot.loops.parts import Parts
from bot.slack import content
from bot.store.database import Work
from bot.store.tables import Inbox, Loop


@dataclass(frozen=True)
class Kind:
    tick: Callable[[Parts, Loop, Inbox], Awaitable[Work[None] | None]]
    describe: Callable[[Loop], str]  # in mrkdwn, for the list


KINDS = {
    "watch": Kind(
        lambda parts, loop, _: watch.scan(parts, loop), lambda loop: f"watch {content.channel(loop.channel)}"
    ),
}
