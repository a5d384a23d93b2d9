"""Where a digest may go. Asked when it is made and again at each tick, since channels and their members change."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.parts import Parts
from bot.slack.directory import is_person


@dataclass(frozen=True)
class Audience:
    place: str  # a channel, or the owner
    channels: Sequence[str]  # those that all its readers may see
    lost: Sequence[str]  # the bot is no longer in these, so it cannot know who may see even their counts
    withheld: Sequence[str] = ()  # the owner is no longer in these


async def may_hold(parts: Parts, place: str, channels: Sequence[str]) -> bool:
    """Whether a digest of those channels may stand in the channel `place`."""
    found = await parts.directory.channel(place, fresh=True)
    if not found.among_ourselves or found.archived or found.direct:
        return False
    return all([await parts.gatekeeper.can_read(place, channel) for channel in channels])


async def audience_of(parts: Parts, place: str, channels: Sequence[str], owner: str) -> Audience | None:
    """`place` if all there may see everything, else the owner. None if the owner may see none of it either."""
    joined = [channel for channel in channels if (await parts.directory.channel(channel, fresh=True)).joined]
    lost = [channel for channel in channels if channel not in joined]
    if not is_person(place) and await may_hold(parts, place, joined):
        return Audience(place, joined, lost)
    theirs = [channel for channel in joined if await parts.gatekeeper.can_read(owner, channel)]
    if (joined and not theirs) or not await parts.gatekeeper.allowed(owner, "stop"):
        return None
    return Audience(owner, theirs, lost, [channel for channel in joined if channel not in theirs])
