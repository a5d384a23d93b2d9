"""The real bot, in this process, against the playground."""

import asyncio
import contextlib
import io
import json
import os
import sys
import time
from pathlib import Path

import tomlkit
from PIL import Image
from sqlalchemy import bindparam, union_all
from sqlmodel import select

from bot.config import Config
from bot.playground import story
from bot.playground.cast import role_of
from bot.playground.slack import buttons, visible_text
from bot.playground.stage import open_stage
from bot.settings import Settings
from bot.store.tables import Inbox, Outbox, Report, Run
from handlers.serve import running_bot
from tests.processes import command_lines
from tests.repos import ROOT, git

REPO = "example/shop"
PATIENCE = int(os.environ.get("PATIENCE", 90))
IN_HAND = union_all(
    *(select(box.id).where(box.state == "new", box.not_before < bindparam("held_up")) for box in (Inbox, Outbox)),
    select(Inbox.id).where(Inbox.state == "taken"),
    select(Report.id).where(Report.state == "new"),
)


class World:
    def __init__(self, stage):
        self.stage, self.folder = stage, stage.folder
        self.slack, self.github, self.model, self.cast = stage.slack, stage.github, stage.model, stage.model.script
        self.member, self.colleague = self.slack.add_user("reporter"), self.slack.add_user("colleague")
        self.admin = self.slack.add_user("admin", "admin")
        self.channel = self.slack.add_channel("feedback", members=[self.member, self.colleague, self.admin])
        self.sample = story.make_sample(self.folder / "shop")
        self.config = {"repos": {"shop": story.sample_settings(self.github.add_repo(REPO, self.sample))}}
        self.variables = stage.variables | {"PYTHONPATH": str(ROOT)}
        self.parts = self._task = None

    async def start(self, **config):
        """Start the bot, or start it again, with these sections laid over loopbot.toml."""
        await self.stop()
        self.config |= config
        ready, self._stopping = asyncio.Event(), asyncio.Event()

        async def serve():
            settings = Settings.model_validate(self.variables)
            async with running_bot(settings, Config.model_validate(self.config)) as self.bot:
                self.parts = self.bot.parts
                ready.set()
                await self._stopping.wait()

        self._task = asyncio.create_task(serve())
        self._task.add_done_callback(lambda _: ready.set())
        await ready.wait()
        if self._task.done():
            await self.stop()
        if self.variables["SLACK_APP_TOKEN"]:
            await self.slack.connected()

    async def stop(self):
        if task := self._task:
            self._task = None
            self._stopping.set()
            await task
            await self.slack.until(lambda: not self.slack.sockets.open)

    async def watch(self, options="", channel=None):
        await self.command(f"watch <#{channel or self.channel}|> {options}", channel=channel)

    async def command(self, text, user=None, name="/loopbot", channel=None):
        """Type a slash command, and return what only that person was shown."""
        before = len(self.slack.ephemerals)
        await self.slack.command(channel or self.channel, user or self.member, name, text)
        await self.settled()
        return "\n".join(map(visible_text, self.slack.ephemerals[before:]))

    async def click(self, message, action, user=None, channel=None):
        before = len(self.slack.ephemerals)
        await self.slack.click(channel or self.channel, message["ts"], user or self.member, action)
        await self.settled()
        return "\n".join(map(visible_text, self.slack.ephemerals[before:]))

    async def say(self, text, user=None, channel=None, **options):
        return await self.slack.say(channel or self.channel, user or self.member, text, **options)

    async def mention(self, text, **options):
        return await self.say(f"<@{self.slack.bot_user}> {text}", **options)

    async def reply(self, ts, words, channel=None):
        """Wait for the bot's reply that has these words."""

        def found():
            replies = self.slack.bot_replies(channel or self.channel, ts)
            return next((reply for reply in replies if words in visible_text(reply)), None)

        return await self.slack.until(found, PATIENCE)

    async def posted(self, channel, words):
        """Wait for a post anywhere in the channel that has these words."""
        return await self.slack.until(
            lambda: next((post for post in self.slack.bot_posts(channel) if words in visible_text(post)), None),
            PATIENCE,
        )

    def texts(self, channel=None):
        return [visible_text(post) for post in self.slack.bot_posts(channel or self.channel)]

    def told(self, user=None):
        """The bot's direct messages to a person."""
        return self.texts(self.slack.dm(user or self.member))

    def labels(self, message):
        return [button["text"]["text"] for button in buttons(message)]

    def asked(self, role):
        return [request for request in self.model.requests if role_of(request) == role]

    def intercept(self, fields, script):
        """Let `script` answer the requests that ask for one of these fields. Returns those requests."""
        seen = []

        def route(request):
            if not fields & request.fields:
                return self.cast(request)
            seen.append(request)
            return script(request)

        self.model.script = route
        return seen

    def picture(self):
        """A file for `say(files=[...])`."""
        Image.new("RGB", (40, 30), "red").save(data := io.BytesIO(), "PNG")
        return self.slack.add_file("shot.png", data.getvalue())

    def remote(self, *arguments):
        """Run git in GitHub's copy of the sample."""
        return git(self.github.git_dir(REPO), *arguments)

    async def rows(self, table, *conditions):
        return await self.parts.db.transact(lambda session: session.exec(select(table).where(*conditions)).all())

    async def until(self, condition):
        """Wait for an async condition's first truthy value."""
        async with asyncio.timeout(PATIENCE):
            while not (value := await condition()):
                await asyncio.sleep(0.03)
        return value

    async def ended(self, run_id):
        run = (await self.until(lambda: self.rows(Run, Run.id == run_id, Run.state == "ended")))[0]
        await self.settled()
        return run

    async def settled(self):
        """Wait until the bot has nothing in hand but runs, and work that an outage holds up."""

        def idle(session):
            return not session.connection().execute(IN_HAND, {"held_up": time.time() + 100}).first()

        await self.slack.all_acked()
        await self.until(lambda: self.parts.db.transact(idle))

    def environment(self, **variables):
        everything = os.environ | self.variables | variables
        return {name: value for name, value in everything.items() if isinstance(value, str)}

    async def spawn(self, *arguments, **variables):
        """The `loopbot` command as a process of its own, in a folder that holds this world's loopbot.toml."""
        if self.config:
            (self.folder / "loopbot.toml").write_text(tomlkit.dumps(self.config))
        return await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("loopbot"),
            *map(str, arguments),
            cwd=self.folder,
            env=self.environment(**variables),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # no terminal to ask for a password on
        )

    async def cli(self, *arguments, typed="", **variables):
        return await finished(await self.spawn(*arguments, **variables), typed)


class Finished:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out.decode(), err.decode()
        assert "Traceback" not in self.err, self.err

    @property
    def json(self):
        return json.loads(self.out)


async def finished(process, typed=""):
    try:
        out, err = await asyncio.wait_for(process.communicate(typed.encode()), PATIENCE)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
    return Finished(process.returncode, out, err)


@contextlib.asynccontextmanager
async def open_world(folder):
    async with open_stage(folder, story.cast()) as stage:
        world = World(stage)
        try:
            yield world
        finally:
            await world.stop()
        assert not stage.model.rejected or stage.model.context_window < 1_000_000
        assert not {"channel", "here", "everyone"} & {ping.lstrip("!") for ping in stage.slack.pings}


def processes_with(argument):
    return [pid for pid, arguments in command_lines().items() if argument in arguments]
