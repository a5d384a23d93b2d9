"""The chat page: one person in the local Slack. The server draws it, and a small script keeps it up to date."""

import time
from dataclasses import dataclass
from pathlib import Path

import jinja2
from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from bot.playground.chat import lines
from bot.playground.chat.markup import Dialect
from bot.playground.server import Json
from bot.playground.stage import Stage

HERE = Path(__file__).parent
COMMANDS = ("/loopbot", "/goal", "/loop", "/schedule")
LONGEST = 12_000
SHOWN = 100  # messages


@dataclass(frozen=True)
class Mode:
    live: bool
    repo: str
    sample: bool
    notice: str  # what is real here, and what is not


class Typed(BaseModel):
    channel: str
    thread: str | None = None
    text: str = Field(min_length=1, max_length=LONGEST)


class Click(BaseModel):
    channel: str = ""  # none on Home
    ts: str = ""
    action: str
    value: str


class Chat:
    def __init__(self, stage: Stage, mode: Mode, policy: str) -> None:
        """`policy` is the server's Content-Security-Policy, to which the page adds its own script."""
        self._slack, self._github, self._mode = stage.slack, stage.github, mode
        self._policy = f"{policy}; script-src 'self'; connect-src 'self'"
        self._user, self._channel = stage.slack.add_user("reporter", "admin"), stage.slack.add_channel("feedback")
        stage.slack.dm(self._user)
        self._dialect = Dialect(stage.slack, stage.github)
        self._unscripted: set[str] = set()
        loader = jinja2.FileSystemLoader(HERE / "templates")
        self._templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        self._templates.filters |= {"mrkdwn": self._dialect.mrkdwn, "markdown": self._dialect.markdown}
        self._templates.filters["clock"] = lambda ts: time.strftime("%H:%M", time.localtime(float(ts)))

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/chat", self._page),
            web.get("/chat/files/{id}", self._file),
            web.post("/chat/say", self._say),
            web.post("/chat/click", self._click),
            web.post("/chat/home", self._open_home),
            web.static("/chat/static", HERE / "static"),
        ]

    async def watch(self) -> None:
        """So that the first report is heard."""
        await self._slack.connected()
        await self._slack.command(self._channel, self._user, "/loopbot", self._dialect.as_sent("watch #feedback"))
        await self._slack.until(lambda: self._slack.bot_posts(self._channel))

    async def _page(self, request: web.Request) -> web.Response:
        slack, query = self._slack, request.query
        channel = slack.channels.get(query.get("channel", ""), slack.channels[self._channel])
        thread = query["thread"] if query.get("thread") in channel.messages else None
        html = self._templates.get_template("chat.html").render(
            slack=slack,
            mode=self._mode,
            channel=channel,
            messages=self._with_whispers(slack.messages(channel.id), channel.id, None),
            thread=thread and self._with_whispers(slack.thread(channel.id, thread), channel.id, thread),
            home=slack.homes.get(self._user, {}) if "home" in query else None,
            pulls=self._github.pulls,
            pull=next((pull for pull in self._github.pulls if str(pull.number) == query.get("pull")), None),
            suggestions=lines.FOR_THE_SAMPLE if self._mode.sample else lines.FOR_ANY_REPOSITORY,
            unscripted=self._unscripted,
            no_lines=lines.NO_LINES,
            longest=LONGEST,
        )
        headers = {"Content-Security-Policy": self._policy}
        return web.Response(body=html.encode(errors="replace"), content_type="text/html", headers=headers)

    def _with_whispers(self, messages: list[Json], channel: str, thread: str | None) -> list[Json]:
        here = [it for it in self._slack.ephemerals if (it["channel"], it.get("thread_ts")) == (channel, thread)]
        whispers = [it | {"user": self._slack.bot_user, "whisper": True} for it in here]
        return sorted([*messages, *whispers], key=lambda message: float(message["ts"]))[-SHOWN:]

    async def _file(self, request: web.Request) -> web.Response:
        if not (file := self._slack.files.get(request.match_info["id"])):
            raise web.HTTPNotFound(text="There is no such file.")
        return web.Response(body=file.content, content_type="text/plain", charset="utf-8")

    async def _say(self, request: web.Request) -> web.Response:
        """Answers with the thread in which a reply may be expected."""
        try:
            typed = Typed.model_validate_json(await _json_body(request))
        except ValidationError:
            raise web.HTTPBadRequest(text=f"Write between 1 and {LONGEST:,} characters.") from None
        channel = self._slack.channels.get(typed.channel)
        if not channel or (typed.thread and typed.thread not in channel.messages):
            raise web.HTTPBadRequest(text="That conversation is gone. Load the page again.")
        text = self._dialect.as_sent(typed.text)
        if text.startswith("/"):
            await self._command(typed, text)
            return web.json_response({"thread": None})
        ts = await self._slack.say(channel.id, self._user, text, typed.thread)
        addressed = channel.dm_with or f"<@{self._slack.bot_user}>" in text
        if not (self._mode.live or addressed or text in lines.REPORTS):
            self._unscripted.add(ts)
        return web.json_response({"thread": typed.thread or (None if ts in self._unscripted else ts)})

    async def _command(self, typed: Typed, text: str) -> None:
        name, *rest = text.split(maxsplit=1)
        if name not in COMMANDS:
            raise web.HTTPBadRequest(text=f"There is no such command. There are {', '.join(COMMANDS)}.")
        if typed.thread:
            raise web.HTTPBadRequest(text="Slack has no slash commands in threads. Put @loopbot in front.")
        await self._slack.command(typed.channel, self._user, name, "".join(rest))

    async def _click(self, request: web.Request) -> web.Response:
        try:
            click = Click.model_validate_json(await _json_body(request))
            if click.channel:
                await self._slack.click(click.channel, click.ts, self._user, click.action, click.value)
            else:
                await self._slack.click_home(self._user, click.action, click.value)
        except (ValidationError, LookupError):
            raise web.HTTPBadRequest(text="That button is no longer there.") from None
        return web.json_response({})

    async def _open_home(self, request: web.Request) -> web.Response:
        await _json_body(request)
        await self._slack.open_home(self._user)
        return web.json_response({})


async def _json_body(request: web.Request) -> bytes:
    """A page on another local port gets the cookie sent too, but a browser lets only our own send this type."""
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    return await request.read()
