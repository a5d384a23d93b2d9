"""Programs, locks and folders on the host."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from bot.errors import LoopbotError
from bot.tasks import despite_cancellation

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).strip()


async def spawn(*argv: str | Path, env: Mapping[str, str] | None = None) -> asyncio.subprocess.Process:
    """Start a program with no terminal to prompt on, and none of the bot's variables."""
    pipe = asyncio.subprocess.PIPE
    starting = asyncio.create_task(
        asyncio.create_subprocess_exec(
            *argv,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd="/",
            env={"PATH": SYSTEM_PATH, **(env or {})},
            start_new_session=True,
            umask=0o022,  # The sandbox's user reads what git writes. The home folder above it keeps others out.
        )
    )

    async def abandon() -> None:
        with suppress(OSError):
            await kill(await starting)

    try:
        # Cancelled halfway, asyncio would kill the program alone, and wait for ever for its children's pipes.
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        await despite_cancellation(abandon())
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise LoopbotError(f"{argv[0]} cannot be run: {error.strerror}. Install it, or correct its path.") from None


async def execute(*argv: str | Path, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> Finished:
    """Run a program to its end. Cancelling kills it, with its children."""
    process = await spawn(*argv, env=env)
    try:
        stdout, stderr = await process.communicate(stdin)
    except BaseException:
        await despite_cancellation(kill(process))
        raise
    return Finished(await process.wait(), stdout, stderr.decode(errors="replace").strip())


async def kill(process: asyncio.subprocess.Process) -> None:
    """With its children. asyncio counts it as ended only when its pipes are, so they are closed and emptied."""
    assert process.stdin
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.stdin.close()
    await process.communicate()


async def remove(folder: Path) -> None:
    """Delete a folder whatever modes a sandbox left in it. Neither program follows links."""
    await execute("sh", "-c", 'rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }', "sh", folder)


def make_folder(folder: Path) -> Path:
    """A folder that the sandbox's user can enter, whatever the bot's umask."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)
    return folder


def lock_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def lock(folder: Path, *, wait: bool = True) -> AsyncFileLock:
    """Guards `folder` against other tasks and processes, and is released if its holder dies."""
    return AsyncFileLock(lock_file(folder), blocking=wait, run_in_executor=False)
