"""The kinds of loop, and what each does when its time comes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.loops import digest, proactive, pull_watch, timed
from bot.parts import Parts
from bot.routines.lifecycle import TIMED
from bot.store.database import Work
from bot.store.tables import Inbox, Loop


@dataclass(frozen=True)
class Kind:
    tick: Callable[[Parts, Loop, Inbox], Awaitable[Work[None] | None]]
    describe: Callable[[Loop], str]  # in mrkdwn, for the list


KINDS = {
    "watch": Kind(proactive.scan, proactive.describe),
    "digest": Kind(digest.tick, digest.describe),
    "pull": Kind(pull_watch.tick, pull_watch.describe),
    **dict.fromkeys(TIMED, Kind(timed.tick, timed.describe)),
}
