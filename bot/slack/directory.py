"""Who people are and what channels are, remembered for a few minutes."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, Literal

from async_lru import alru_cache

from bot.errors import Unavailable, UsageError
from bot.slack.client import MissingScope, Slack, SlackRefused
from bot.slack.history import next_cursor
from bot.store.tables import Json

REMEMBERED_SECONDS = 180
FEW_PEOPLE = 20  # up to here, asking about each costs less than listing the workspace
GROUP_ID = re.compile(r"S[A-Z0-9]+")

Standing = Literal["admin", "member", "guest", "outsider", "bot"]


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    standing: Standing
    tz: str


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    private: bool
    shared: bool  # another organisation can read it
    direct: bool
    joined: bool
    archived: bool

    @property
    def among_ourselves(self) -> bool:
        """The bot can speak there, and no other organisation can read it."""
        return self.joined and not self.shared


def is_person(address: str) -> bool:
    """A user id stands for that person's direct messages."""
    return address.startswith(("U", "W"))


class Directory:
    def __init__(self, slack: Slack) -> None:
        self._slack = slack
        self._person = alru_cache(5000, ttl=REMEMBERED_SECONDS)(self._fetch_person)
        self._channel = alru_cache(1000, ttl=REMEMBERED_SECONDS)(self._fetch_channel)
        self._channel_id = alru_cache(1000, ttl=REMEMBERED_SECONDS)(self._fetch_channel_id)
        self._members = alru_cache(100, ttl=REMEMBERED_SECONDS)(self._fetch_members)
        self._group = alru_cache(100, ttl=REMEMBERED_SECONDS)(self._fetch_group)
        self._roster = alru_cache(1, ttl=REMEMBERED_SECONDS)(self._fetch_roster)

    async def person(self, id: str) -> Person:
        """Someone unknown, deleted or from another organisation is an outsider."""
        return await self._person(id)

    async def channel(self, id: str, *, fresh: bool = False) -> Channel:
        """A channel that the bot cannot see counts as private and not joined."""
        if fresh:
            self._channel.cache_invalidate(id)
            self._members.cache_invalidate(id)
        found = await self._channel(id)
        if not found.joined:
            self._channel.cache_invalidate(id)  # an invitation is the usual next step
        return found

    async def find_channel(self, name: str) -> Channel | None:
        name = name.strip().removeprefix("#").casefold()
        if id := await self._channel_id(name):
            return await self.channel(id)
        self._channel_id.cache_invalidate(name)
        return None

    async def members(self, channel: str) -> frozenset[str]:
        """Empty for a channel that the bot cannot see."""
        if not (found := await self._members(channel)):
            self._members.cache_invalidate(channel)
        return found

    async def group(self, group_id_or_handle: str) -> frozenset[str]:
        return await self._group(group_id_or_handle.strip().removeprefix("@"))

    async def has_guests(self, channel: str) -> bool:
        if is_person(channel):
            return False
        unknown = await self.members(channel) - {self._slack.me.user}
        if len(unknown) > FEW_PEOPLE:
            roster = await self._roster()
            if any(roster.get(id) == "guest" for id in unknown):
                return True
            unknown = unknown.difference(roster)  # newcomers, and people from other organisations
        ids = sorted(unknown)
        for start in range(0, len(ids), FEW_PEOPLE):
            people = await asyncio.gather(*map(self.person, ids[start : start + FEW_PEOPLE]))
            if any(person.standing == "guest" for person in people):
                return True
        return False

    async def _fetch_person(self, id: str) -> Person:
        user = await self._info("users.info", "user", id)
        profile = user.get("profile") or {}
        name = profile.get("display_name") or user.get("real_name") or user.get("name") or id
        return Person(id, name, self._standing(user), user.get("tz") or "UTC")

    def _standing(self, user: Json) -> Standing:
        me = self._slack.me
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        ours = user.get("team_id") == me.team or (me.enterprise is not None and enterprise == me.enterprise)
        if user.get("deleted") or user.get("is_stranger"):
            return "outsider"
        if user.get("is_bot") or user.get("is_app_user") or user.get("id") == "USLACKBOT":
            return "bot"
        if not ours:
            return "outsider"
        if user.get("is_restricted") or user.get("is_ultra_restricted"):
            return "guest"
        return "admin" if user.get("is_admin") or user.get("is_owner") or user.get("is_primary_owner") else "member"

    async def _fetch_channel(self, id: str) -> Channel:
        try:
            found = await self._info("conversations.info", "channel", id)
        except MissingScope as lack:
            # A command can be typed in a group's direct messages, and the bot needs no scope for those.
            if "mpim:read" not in lack.scope or "channels:read" not in self._slack.me.scopes:
                raise
            found = {}
        direct = bool(found.get("is_im")) or id.startswith("D")
        return Channel(
            id=id,
            name=found.get("name") or "",
            private=not found or direct or bool(found.get("is_private") or found.get("is_mpim")),
            shared=bool(found.get("is_ext_shared") or found.get("is_pending_ext_shared")),
            direct=direct,
            joined=bool(found.get("is_member") or found.get("is_im")),
            archived=bool(found.get("is_archived")),
        )

    async def _fetch_channel_id(self, name: str) -> str | None:
        scopes = self._slack.me.scopes
        types = "public_channel" if scopes and "groups:read" not in scopes else "public_channel,private_channel"
        async for channel in self._listed("conversations.list", "channels", types=types):
            if channel.get("name", "").casefold() == name:
                return str(channel["id"])
        return None

    async def _fetch_members(self, channel: str) -> frozenset[str]:
        try:
            return frozenset([id async for id in self._listed("conversations.members", "members", channel=channel)])
        except SlackRefused as refusal:
            if refusal.code != "channel_not_found":
                raise
            return frozenset()

    async def _fetch_group(self, name: str) -> frozenset[str]:
        missing = UsageError(f"Slack has no user group {name}. Give a group's handle or its id in loopbot.toml.")
        if not GROUP_ID.fullmatch(name):
            groups = (await self._slack.call("usergroups.list")).get("usergroups", [])
            ids = {group.get("handle", "").casefold(): group["id"] for group in groups}
            if not (name := ids.get(name.casefold(), "")):
                raise missing
        try:
            return frozenset((await self._slack.call("usergroups.users.list", usergroup=name))["users"])
        except SlackRefused as refusal:
            raise missing if refusal.code == "no_such_subteam" else refusal from None

    async def _fetch_roster(self) -> dict[str, Standing]:
        """Empty where Slack will not list the workspace, as for an app installed on a whole organisation."""
        try:
            return {user["id"]: self._standing(user) async for user in self._listed("users.list", "members")}
        except SlackRefused:
            return {}

    async def _info(self, method: str, subject: str, id: str) -> Json:
        try:
            found: Json = (await self._slack.call(method, **{subject: id}))[subject]
        except SlackRefused as refusal:
            if refusal.code not in (f"{subject}_not_found", "user_not_visible"):
                raise
            return {}
        return found

    async def _listed(self, method: str, field: str, **arguments: Any) -> AsyncIterator[Any]:
        cursor = None
        while True:
            try:
                answer = await self._slack.read(method, limit=500, cursor=cursor, **arguments)
            except SlackRefused as refusal:
                if refusal.code == "invalid_cursor":
                    raise Unavailable(f"Slack lost its place in {method}.", retry_after=2) from None
                raise
            for item in answer.get(field, []):
                yield item
            if not (cursor := next_cursor(answer)):
                return
