"""The workspace's state, and the events that changes to it send."""

import itertools
import mimetypes
import time
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from bot.playground.server import Json, LocalServer
from bot.playground.slack.arguments import Refused, require
from bot.playground.slack.channel import Channel
from bot.playground.slack.sockets import Sockets

Kind = Literal["member", "admin", "guest", "outsider", "bot"]
SCOPES = (
    "app_mentions:read channels:history channels:read chat:write commands files:read files:write groups:history "
    "groups:read im:history im:read im:write mpim:history mpim:read reactions:write usergroups:read users:read"
)


@dataclass
class File:
    info: Json
    content: bytes | None


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    channel: str | None
    thread_ts: str | None


class Workspace(LocalServer):
    def __init__(self) -> None:
        super().__init__()
        self.team, self.app_id = "T00000001", "A00000001"
        self.scopes = set(SCOPES.split())
        self.page_size = 999
        self.users: dict[str, Json] = {}
        self.groups: dict[str, list[str]] = {}
        self.channels: dict[str, Channel] = {}
        self.files: dict[str, File] = {}
        self.homes: dict[str, Json] = {}
        self.ephemerals: list[Json] = []
        """Messages with their `channel`, and the `user` who sees them."""
        self.uploads: list[Upload] = []
        self.pings: list[str] = []
        self.sockets = Sockets(self.changed)
        self._numbers = itertools.count(1)
        self._last_microsecond = 0
        self.bot_user = self.add_user("loopbot", "bot")
        self.bot_id: str = self.users[self.bot_user]["profile"]["bot_id"]

    def add_user(self, name: str, kind: Kind = "member", tz: str = "UTC") -> str:
        user = self.new_id("U")
        profile = {"display_name": name, "real_name": name}
        flags: dict[Kind, Json] = {
            "member": {},
            "admin": {"is_admin": True},
            "guest": {"is_restricted": True},
            "outsider": {"team_id": "T0OUTSIDE"},
            "bot": {"is_bot": True, "profile": profile | {"bot_id": f"B{user[1:]}"}},
        }
        known = {"id": user, "team_id": self.team, "name": name, "real_name": name, "tz": tz, "profile": profile}
        self.users[user] = known | flags[kind]
        return user

    def add_group(self, members: list[str]) -> str:
        group = self.new_id("S")
        self.groups[group] = list(members)
        return group

    def add_channel(
        self,
        name: str,
        private: bool = False,
        shared: bool = False,
        bot_is_member: bool = True,
        members: list[str] | None = None,
    ) -> str:
        channel = Channel(self.new_id("C"), name, private, shared, bot_is_member, members)
        self.channels[channel.id] = channel
        return channel.id

    def dm(self, user: str) -> str:
        """The id of the bot's direct conversation with this user."""
        channel = f"D{user[1:]}"
        self.channels.setdefault(
            channel, Channel(channel, self.users[user]["name"], True, members=[user], dm_with=user)
        )
        return channel

    def add_group_dm(self, members: list[str]) -> str:
        """Direct messages of these people and the bot."""
        channel = self.add_channel("mpdm", private=True, members=members)
        self.channels[channel].group_dm = True
        return channel

    def add_file(self, name: str, content: bytes | None, stub: bool = False, **fields: object) -> Json:
        """A file for `say(files=[...])`. A stub, as Slack Connect sends, needs files.info to be read."""
        file = self.new_id("F")
        url = f"{self.url}/files/{file}/{quote(name, safe='')}"
        info = {"id": file, "name": name, "title": name, "size": len(content or b""), "url_private": url}
        info |= {"url_private_download": url, "mimetype": mimetypes.guess_type(name)[0] or "text/plain"}
        self.files[file] = File(info | fields, content)
        return {"id": file, "file_access": "check_file_info"} if stub else self.files[file].info

    def members(self, channel: Channel) -> list[str]:
        everyone = (user for user, info in self.users.items() if channel.shared or info["team_id"] == self.team)
        people = [user for user in (everyone if channel.members is None else channel.members) if user != self.bot_user]
        return [*people, self.bot_user] if channel.bot_is_member else people

    def new_id(self, letter: str) -> str:
        return f"{letter}{next(self._numbers):08d}"

    def new_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, int(time.time() * 1e6))
        return "{}.{:06d}".format(*divmod(self._last_microsecond, 10**6))

    def need_scope(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refused("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def visible_channel(self, channel_id: str | None) -> Channel:
        channel = self.channels.get(channel_id or "")
        if channel is None or (channel.private and not channel.bot_is_member):
            raise Refused("channel_not_found")
        return channel

    def joined_channel(self, channel_id: str | None) -> Channel:
        channel = self.visible_channel(channel_id)
        require(channel.bot_is_member, "not_in_channel")
        return channel

    def post(self, channel: Channel, user: str | None, fields: Json, live: bool = True) -> Json:
        bot_id = self.users[user]["profile"].get("bot_id") if user else None
        message = {"type": "message", "user": user, "team": self.users[user]["team_id"] if user else None}
        message = {key: value for key, value in (message | {"bot_id": bot_id} | fields).items() if value is not None}
        message["ts"] = message.get("ts") or self.new_ts()
        if root := message.get("thread_ts"):
            message["thread_ts"] = root = channel.root_of(root)
        channel.add(message)
        if live:
            self.announce(channel, message)
        if live and root:
            self._announce_change(channel, channel.messages[root], channel.messages[root])
        self.changed()
        return message

    def revise(self, channel: Channel, ts: str, fields: Json, live: bool = True) -> Json:
        before = channel.messages[ts]
        revised = before | {"edited": {"user": before.get("user"), "ts": self.new_ts()}} | fields
        channel.messages[ts] = after = {key: value for key, value in revised.items() if value is not None}
        if live:
            self._announce_change(channel, before, after)
            self._announce_mention(channel, after)
        self.changed()
        return after

    def erase(self, channel: Channel, ts: str, live: bool = True) -> None:
        if channel.replies.get(ts):
            gone = dict.fromkeys(("attachments", "blocks", "bot_id", "edited", "files", "metadata"))
            tombstone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
            self.revise(channel, ts, gone | tombstone, live)
            return
        before = channel.messages[ts]
        channel.remove(ts)
        if live:
            self._announce_hidden(channel, subtype="message_deleted", deleted_ts=ts, previous_message=before)
        self.changed()

    def announce(self, channel: Channel, message: Json) -> None:
        self._emit_in(channel, message | {"channel_type": channel.kind}, channel.scope("history"))
        self._announce_mention(channel, message)

    def emit(self, event: Json) -> None:
        """Send any event to the bot, in Slack's wrapper."""
        authorization = {"team_id": self.team, "user_id": self.bot_user, "is_bot": True, "is_enterprise_install": False}
        channel = self.channels.get(str(event.get("channel")))
        self.sockets.publish(
            {
                "type": "event_callback",
                "team_id": self.team,
                "api_app_id": self.app_id,
                "event_id": self.new_id("Ev"),
                "event_time": int(time.time()),
                "authorizations": [authorization],
                "is_ext_shared_channel": bool(channel and channel.shared),
                "event": deepcopy(event),
            }
        )

    def _announce_mention(self, channel: Channel, message: Json) -> None:
        if f"<@{self.bot_user}" in message.get("text", "") and not channel.dm_with:
            self._emit_in(channel, message | {"type": "app_mention"}, "app_mentions:read")

    def _announce_change(self, channel: Channel, before: Json, after: Json) -> None:
        self._announce_hidden(channel, subtype="message_changed", message=after, previous_message=before)

    def _announce_hidden(self, channel: Channel, **fields: object) -> None:
        self.announce(channel, {"type": "message", "hidden": True, "ts": self.new_ts(), **fields})

    def _emit_in(self, channel: Channel, event: Json, scope: str) -> None:
        if channel.bot_is_member and scope in self.scopes:
            self.emit(event | {"channel": channel.id, "event_ts": event["ts"]})
