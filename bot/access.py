"""Who may do what. Every command, click, mention and report goes through `allowed`."""

from typing import Literal

from bot.config import Access
from bot.errors import UsageError
from bot.slack.directory import Directory, is_person

Action = Literal["stop", "command", "change", "administer"]

REFUSALS: dict[Action, str] = {
    "stop": "Only full members of this workspace can do that.",
    "command": "Only full members of this workspace, in the group that the operator named if any, can direct me.",
    "change": "Only its owner or an admin can change that. Any member can stop it.",
    "administer": "That takes an admin.",
}


class Gatekeeper:
    def __init__(self, access: Access, directory: Directory) -> None:
        self._access, self._directory = access, directory

    async def allowed(self, user: str | None, action: Action, *, owner: str | None = None) -> bool:
        if not user:
            return False
        standing = (await self._directory.person(user)).standing
        if standing not in ("admin", "member"):
            return False
        if standing == "admin" or user in self._access.admins or action == "stop":
            return True
        if action == "administer" or (action == "change" and user != owner):
            return False
        return not self._access.group or user in await self._directory.group(self._access.group)

    async def require(self, user: str, action: Action, *, owner: str | None = None) -> None:
        if not await self.allowed(user, action, owner=owner):
            raise UsageError(REFUSALS[action])

    async def can_read(self, reader: str, channel: str) -> bool:
        """Whether all who read `reader`, a channel or a person, may see what is said in `channel`."""
        if reader == channel:
            return True
        if is_person(channel):
            return False
        source = await self._directory.channel(channel)
        closed = source.private or source.direct
        if is_person(reader):
            return not closed or reader in await self._directory.members(channel)
        place = await self._directory.channel(reader)
        if not place.among_ourselves or (closed and not (place.private or place.direct)):
            return False
        if closed or await self._directory.has_guests(reader):
            return await self._directory.members(reader) <= await self._directory.members(channel)
        return True
