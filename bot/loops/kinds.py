"""The kinds of loop, and what each does when its time comes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.loops import digest, pull_watch, watch
from bot.loops.parts import Parts
from bot.loops.routines import TIMED
from bot.loops.timed import spec, tick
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
    "digest": Kind(digest.tick, digest.describe),
    "pull": Kind(pull_watch.tick, pull_watch.describe),
    **dict.fromkeys(TIMED, Kind(tick.tick, spec.describe)),
}
