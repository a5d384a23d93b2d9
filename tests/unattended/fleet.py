"""`loopbot serve` as real processes, which can be killed, frozen and counted."""

import asyncio
import contextlib
import resource
import signal
import sys
from pathlib import Path

import tomlkit
from sqlmodel import select

from bot.settings import Settings
from bot.store.database import Database
from tests.processes import command_lines


class Fleet:
    """Workers on one database. On PostgreSQL each has a home of its own, so that they share no disk."""

    def __init__(self, world, db):
        self.world, self.db, self.workers = world, db, {}
        self.log = world.folder / "serve.log"
        self._copiers = []

    def home(self, number):
        return self.world.folder / ("home" if self.db.url.drivername == "sqlite" else f"home-{number}")

    async def start(self, number=0):
        (self.world.folder / "loopbot.toml").write_text(tomlkit.dumps(self.world.config))
        worker = self.workers[number] = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("loopbot"),
            "serve",
            cwd=self.world.folder,
            env=self.world.environment(LOOPBOT_HOME=str(self.home(number))),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        self._copiers.append(asyncio.create_task(self._copy_log(worker.stdout)))

    async def _copy_log(self, output):
        """Through a pipe, so that a worker whose disk is full still has a log."""
        with self.log.open("ab", buffering=0) as log:
            while data := await output.read(65_536):
                log.write(data)

    @contextlib.contextmanager
    def full_disk(self, number):
        """No file of that worker's can be written past its first block."""
        pid = self.workers[number].pid
        usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
        try:
            yield
        finally:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)

    async def start_and_wait(self, *numbers):
        before = self.starts()
        for number in numbers:
            await self.start(number)
        await self.world.slack.until(lambda: self.starts() >= before + len(numbers), 180)

    def starts(self):
        return self.log.read_text().count("Loopbot is running") if self.log.exists() else 0

    async def signal(self, number, which):
        worker = self.workers[number]
        worker.send_signal(which)
        if which in (signal.SIGKILL, signal.SIGTERM):
            del self.workers[number]
            return await worker.wait()
        return None

    async def rows(self, table, *conditions):
        return await self.db.read(lambda session: session.exec(select(table).where(*conditions)).all())

    def leftovers(self):
        """Checkouts on disk, and processes that name this world's folder."""
        found = [str(path) for path in self.world.folder.glob("home*/checkouts/*")]
        commands = map(" ".join, command_lines().values())
        return found + [command for command in commands if f"{self.world.folder}/home" in command]


@contextlib.asynccontextmanager
async def open_fleet(world, database_url=None):
    if database_url:
        world.variables["LOOPBOT_DATABASE_URL"] = database_url
    settings = Settings.model_validate(world.variables)
    settings.home.mkdir(exist_ok=True)
    async with Database(settings.database_url) as db:
        fleet = Fleet(world, db)
        try:
            yield fleet
        except BaseException:
            print(fleet.log.read_text()[-6000:] if fleet.log.exists() else "no log")
            raise
        finally:
            for number in list(fleet.workers):
                with contextlib.suppress(ProcessLookupError):
                    await fleet.signal(number, signal.SIGKILL)
