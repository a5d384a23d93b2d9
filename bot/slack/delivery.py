"""One attempt at one row of the outbox. Whatever may have been sent already is looked for first."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import aiohttp
from sqlmodel import Session

from bot.errors import Unavailable
from bot.slack import claims, outbox
from bot.slack.client import OutcomeUnknown, Slack, SlackRefused
from bot.slack.content import Content
from bot.slack.directory import is_person
from bot.slack.history import pages
from bot.slack.outbox import Place
from bot.slack.plain import objects
from bot.slack.plainer import forms
from bot.store.database import Database
from bot.store.tables import Json, Outbox
from bot.text import fingerprint

EVENT_TYPE = "loopbot_outbox"  # with a dot in it, Slack would ignore the metadata
CLOCK_SKEW = 300
UPLOAD_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=8)
TOO_RICH = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "invalid_arguments"}
NOT_EDITABLE = {"message_not_found", "cant_update_message", "edit_window_closed"}
CLOSED_CHANNEL = {"not_in_channel", "channel_not_found", "is_archived"}


@dataclass(frozen=True)
class Landed:
    channel: str
    ts: str | None = None
    version: int | None = None  # when it is older than the row's


class Delivery:
    def __init__(self, db: Database, slack: Slack, row: Outbox) -> None:
        self._db = db
        self._slack = slack
        self._row = row

    async def send(self) -> Landed:
        kinds = {"message": self._message, "reaction": self._react, "whisper": self._whisper, "file": self._upload}
        return await kinds[self._row.kind]()

    async def _react(self) -> Landed:
        try:
            await self._slack.call("reactions.add", channel=self._row.channel, **self._row.payload)
        except SlackRefused as refusal:
            if refusal.code != "already_reacted":
                raise
        return Landed(self._row.channel)

    async def _message(self) -> Landed:
        row = self._row
        if row.ts:
            try:
                return await self._in_some_form(self._edit, editing=True)
            except SlackRefused as refusal:
                if refusal.code not in NOT_EDITABLE:
                    raise
            row.payload = row.payload | {"replaces": row.ts}
            row.ts = None
        elif row.unsure_since and (found := await self._look(lambda item: _stamp(item).get("id") == self._marker())):
            return Landed(found["channel"], found["ts"], int(_stamp(found).get("version", 0)))
        return await self._in_some_form(self._post, editing=False)

    async def _in_some_form(self, send: Callable[[list[Content]], Awaitable[Landed]], *, editing: bool) -> Landed:
        *richer, plainest = forms(Content.model_validate(self._row.payload["content"]), editing=editing)
        for form in richer:
            try:
                return await send(form)
            except SlackRefused as refusal:
                if refusal.code not in TOO_RICH:
                    raise
        return await send(plainest)

    async def _post(self, form: list[Content]) -> Landed:
        row = self._row
        await self._intend(form[1:], replaces=row.payload.get("replaces"))
        answer = await self._slack.call(
            "chat.postMessage",
            channel=row.channel,
            thread_ts=row.thread_ts,
            **_fields(form[0]),
            unfurl_links=False,
            unfurl_media=False,
            metadata={"event_type": EVENT_TYPE, "event_payload": {"id": self._marker(), "version": row.version}},
        )
        return Landed(answer["channel"], answer["ts"])

    async def _edit(self, form: list[Content]) -> Landed:
        row, content = self._row, form[0]
        await self._slack.call("chat.update", channel=row.channel, ts=row.ts, text=content.text, blocks=content.blocks)
        if form[1:]:
            await self._db.transact(lambda session: self._continue(session, form[1:]))
        return Landed(row.channel, row.ts)

    async def _whisper(self) -> Landed:
        """A whisper cannot be looked for. After an unclear failure it is repeated, as that is the lesser harm."""
        row = self._row
        try:
            return await self._in_some_form(self._whisper_form, editing=False)
        except SlackRefused as refusal:
            if refusal.code not in CLOSED_CHANNEL | {"user_not_in_channel"}:
                raise
        content, person = Content.model_validate(row.payload["content"]), Place(row.payload["user"])
        await self._db.transact(lambda session: outbox.post(session, f"{row.key}:direct", person, content))
        return Landed(row.channel)

    async def _whisper_form(self, form: list[Content]) -> Landed:
        row, url = self._row, self._row.payload["response_url"]
        for content in form:
            fields = _fields(content) | ({"thread_ts": row.thread_ts} if row.thread_ts else {})
            # Without replace_original, the answer to a click would take the place of the clicked message.
            reply = fields | {"response_type": "ephemeral", "replace_original": False}
            if not (url and await self._accepted(url, json=reply)):
                await self._slack.call("chat.postEphemeral", channel=row.channel, user=row.payload["user"], **fields)
        return Landed(row.channel)

    async def _upload(self) -> Landed:
        row = self._row
        if row.unsure_since and (earlier := row.payload.get("file_id")):
            if await self._look(lambda item: any(file.get("id") == earlier for file in objects(item.get("files")))):
                return Landed(row.channel)
            try:
                return await self._share(earlier)  # Slack completes an upload only once, so this cannot double it
            except SlackRefused as refusal:
                if refusal.code in CLOSED_CHANNEL:
                    raise
        data = await asyncio.to_thread(base64.b64decode, row.payload["data"])
        slot = await self._slack.call("files.getUploadURLExternal", filename=row.payload["filename"], length=len(data))
        if not await self._accepted(slot["upload_url"], data=aiohttp.BytesPayload(data), timeout=UPLOAD_TIMEOUT):
            raise OutcomeUnknown(f"Slack did not take the bytes of {row.payload['filename']}.")
        await self._intend([], file_id=slot["file_id"])
        return await self._share(slot["file_id"])

    async def _share(self, file_id: str) -> Landed:
        row = self._row
        await self._slack.call(
            "files.completeUploadExternal",
            files=[{"id": file_id, "title": row.payload["title"] or row.payload["filename"]}],
            channel_id=await self._conversation(),
            thread_ts=row.thread_ts,
        )
        return Landed(row.channel)

    async def _accepted(self, url: str, **request: Any) -> bool:
        """Post to an address that Slack handed out. It gets no token."""
        if not self._slack.owns(url):
            return False
        try:
            async with self._slack.http.post(url, allow_redirects=False, **request) as response:
                return response.status == 200
        except aiohttp.ClientConnectorError:
            raise Unavailable("Slack cannot be reached. Check the network.", retry_after=2) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise OutcomeUnknown(f"Slack gave no answer ({type(error).__name__}).") from None

    async def _intend(self, more: list[Content], **notes: str | None) -> None:
        """Record that a call is about to go out which must not be made twice."""

        def record(session: Session) -> None:
            row = claims.hold(session, self._row)
            row.unsure_since = row.unsure_since or time.time()
            row.payload = row.payload | notes
            row.ts = None
            self._continue(session, more)

        await self._db.transact(record)

    def _continue(self, session: Session, more: list[Content]) -> None:
        row = self._row
        for number, content in enumerate(more):
            key = f"{row.key}:more:{number}:{fingerprint(content.text, 12)}"
            outbox.post(session, key, Place(row.channel, row.thread_ts), content)

    async def _look(self, is_it: Callable[[Json], bool]) -> Json | None:
        row, me = self._row, self._slack.me
        channel = await self._conversation()
        oldest = str((row.unsure_since or row.created) - CLOCK_SKEW)
        # A reply whose parent was deleted lands in the channel itself.
        for thread_ts in dict.fromkeys([row.thread_ts, None]):
            exists = False
            async for page in pages(self._slack, channel, thread_ts, oldest, None, include_all_metadata=True):
                exists = True
                for item in page:
                    if (item.get("user") == me.user or item.get("bot_id") == me.bot) and is_it(item):
                        return item | {"channel": channel}
            if exists:
                break
        return None

    async def _conversation(self) -> str:
        if not is_person(self._row.channel):
            return self._row.channel
        return str((await self._slack.call("conversations.open", users=self._row.channel))["channel"]["id"])

    def _marker(self) -> str:
        """The row's id, told apart from that of another database and from a message that it replaces."""
        row = self._row
        return f"{row.id}-{row.created:.3f}-{row.payload.get('replaces') or 'first'}"


def _fields(content: Content) -> Json:
    return {"text": content.text} | ({"blocks": content.blocks} if content.blocks else {})


def _stamp(item: Json) -> Json:
    return (item.get("metadata") or {}).get("event_payload") or {}
