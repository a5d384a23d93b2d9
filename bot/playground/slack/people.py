"""What people do in the local Slack, and what they see there."""

import asyncio
from collections.abc import Sequence

from bot.playground.server import Json
from bot.playground.slack.api import Call, SlackApi
from bot.playground.slack.sockets import Ack
from bot.playground.slack.text import buttons, visible_text


class LocalSlack(SlackApi):
    """Text is given as Slack delivers it: mentions as <@U…>, and &amp; for an ampersand."""

    visible_text = staticmethod(visible_text)

    async def say(
        self,
        channel: str,
        user: str | None,
        text: str,
        thread_ts: str | None = None,
        live: bool = True,
        files: Sequence[Json] = (),
        **extra: object,
    ) -> str:
        """Post a message and return its ts. With `live=False` no event is sent, so only a scan finds it."""
        shared = {"subtype": "file_share", "files": list(files)} if files else {}
        message = self.post(
            self.channels[channel], user, {"text": text, "thread_ts": thread_ts, **shared, **extra}, live
        )
        await self._flush()
        return str(message["ts"])

    async def edit(self, channel: str, ts: str, text: str, live: bool = True, **extra: object) -> None:
        self.revise(self.channels[channel], ts, {"text": text, **extra}, live)
        await self._flush()

    async def delete(self, channel: str, ts: str, live: bool = True) -> None:
        self.erase(self.channels[channel], ts, live)
        await self._flush()

    async def redeliver(self, channel: str, ts: str) -> None:
        """Send a message's events again, under new event ids."""
        self.announce(self.channels[channel], self.channels[channel].messages[ts])
        await self._flush()

    async def open_home(self, user: str) -> None:
        self.emit({"type": "app_home_opened", "user": user, "channel": self.dm(user), "tab": "home"})
        await self._flush()

    async def command(self, channel: str, user: str, command: str, text: str = "") -> Json:
        """Run a slash command and return the ack's payload. One with content is shown, and gains its `ts`."""
        payload = {
            "command": command,
            "text": text,
            "team_id": self.team,
            "api_app_id": self.app_id,
            "channel_id": channel,
            "channel_name": "directmessage" if self.channels[channel].dm_with else self.channels[channel].name,
            "user_id": user,
            "user_name": self.users[user]["name"],
            "response_url": self._response_url(channel, user),
            "trigger_id": self.new_id("Tr"),
        }
        answer = await self._interact("slash_commands", payload)
        if answer.get("text") or answer.get("blocks"):
            return answer | {"ts": self._show_response(channel, user, answer)["ts"]}
        return answer

    async def click(self, channel: str, ts: str, user: str, action_id: str, value: str | None = None) -> None:
        """Press a button in a message or in one of the user's ephemerals. `value` picks among several."""
        posted = self.channels[channel].messages.get(ts)
        shown = posted or next((seen for seen in self.ephemerals if (seen["ts"], seen["user"]) == (ts, user)), {})
        container = {"type": "message", "message_ts": ts, "channel_id": channel, "is_ephemeral": not posted}
        place = {
            "container": container | ({"thread_ts": shown["thread_ts"]} if "thread_ts" in shown else {}),
            "channel": {"id": channel, "name": self.channels[channel].name},
            "response_url": self._response_url(channel, user, ts),
        }
        await self._press(shown, user, action_id, value, place | ({"message": posted} if posted else {}))

    async def click_home(self, user: str, action_id: str, value: str | None = None) -> None:
        view = self.homes[user]
        await self._press(
            view, user, action_id, value, {"container": {"type": "view", "view_id": view["id"]}, "view": view}
        )

    async def connected(self, timeout: float = 20) -> None:
        """Wait for an open socket. Events sent before then are lost."""
        await self.until(lambda: self.sockets.open, timeout)

    async def all_acked(self, timeout: float = 20) -> None:
        """Wait until every event so far is acked or has run out of retries."""
        await self.until(lambda: all(delivery.done() for delivery in self.sockets.deliveries), timeout)

    async def refresh_socket(self) -> None:
        await self.sockets.refresh()

    async def drop_socket(self) -> None:
        self.sockets.drop()
        await self._flush()

    async def silence_socket(self) -> None:
        """Leave the connection open, but send it no more events or pongs."""
        self.sockets.silence()
        await self._flush()

    @property
    def acks(self) -> list[Ack]:
        return self.sockets.acks

    def messages(self, channel: str) -> list[Json]:
        """What the channel shows, oldest first, without the replies in threads."""
        return [self.channels[channel].messages[ts] for ts in self.channels[channel].timeline]

    def thread(self, channel: str, ts: str) -> list[Json]:
        """The parent and its replies."""
        place = self.channels[channel]
        return [place.messages[key] for key in (ts, *place.replies.get(ts, [])) if key in place.messages]

    def bot_replies(self, channel: str, ts: str) -> list[Json]:
        return [reply for reply in self.thread(channel, ts)[1:] if reply.get("user") == self.bot_user]

    def bot_posts(self, channel: str) -> list[Json]:
        """Everything that the bot has posted there, in threads too."""
        return [post for post in self.channels[channel].messages.values() if post.get("user") == self.bot_user]

    def reactions(self, channel: str, ts: str) -> list[str]:
        return [reaction["name"] for reaction in self.channels[channel].messages[ts].get("reactions", [])]

    def calls_to(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.method == method]

    def describe(self) -> str:
        lines = [f"{len(self.sockets.open)} open sockets, {len(self.acks)} acks, {len(self.sockets.lost)} lost events"]
        for channel in self.channels.values():
            for message in list(channel.messages.values())[-12:]:
                author = self.users.get(message.get("user", ""), {}).get("name", "an app")
                place = f"#{channel.name} {message['ts']} (thread {message.get('thread_ts')})"
                lines.append(f"{place} {author}: {visible_text(message)[:400]!r}")
        lines += [f"ephemeral: {visible_text(message)[:400]!r}" for message in self.ephemerals[-5:]]
        lines += [f"failed: {call.method}: {call.error}" for call in self.calls if call.error][-5:]
        return "\n".join([*lines, f"last calls: {[call.method for call in self.calls[-12:]]}"])

    async def _press(self, shown: Json, user: str, action_id: str, value: str | None, place: Json) -> None:
        actions = [
            button | {"block_id": block.get("block_id", "auto"), "action_ts": self.new_ts()}
            for block in shown.get("blocks", [])
            for button in buttons({"blocks": [block]})
            if button.get("action_id") == action_id and value in (None, button.get("value"))
        ]
        if not actions:
            raise LookupError(f"This user sees no button {action_id} there, only {buttons(shown)}")
        person = {"id": user, "username": self.users[user]["name"], "team_id": self.users[user]["team_id"]}
        payload = {"type": "block_actions", "team": {"id": self.team}, "api_app_id": self.app_id, "user": person}
        await self._interact("interactive", payload | place | {"trigger_id": self.new_id("Tr"), "actions": actions[:1]})

    async def _interact(self, kind: str, payload: Json) -> Json:
        ack = await self.sockets.send(kind, payload)
        if ack is None:
            raise TimeoutError(f"The bot sent no ack within {self.sockets.ack_timeout} s.\n{self.describe()}")
        return ack.payload

    async def _flush(self) -> None:
        """Give the deliveries that were just started their turn to write."""
        await asyncio.sleep(0)
