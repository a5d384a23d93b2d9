"""One bash in a sandbox, spoken to through named pipes. It is started on first use, and again after trouble."""

import asyncio
import os
import re
import secrets
import shlex
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from bot import limits
from bot.tasks import despite_cancellation
from bot.workspace import tags
from bot.workspace.sandbox import Sandbox

TIMED_OUT, KILLED = 124, 137
COUNT_SECONDS = 0.5
SETTLE_SECONDS = 0.05
BACKGROUND_JOB = re.compile(r"(?<![&<>|])&(?![&>])")
# Each line of input means that the next command is in its file. eval contains syntax errors, and `for` a stray `break`.
# eval's redirections are undone afterwards, and with them any `exec >file`. The mark is printed in parts, so that
# no listing of this text looks like it. All is on one line, so that errors carry the command's own line numbers.
DRIVER = (
    ". {prelude}; while \\builtin read -r _loopbot; do IFS= \\builtin read -rd '' _loopbot <{command}; "
    'for _ in once; do \\builtin eval "$_loopbot" </dev/null 2>&1 >&2; done; '
    "\\builtin printf '%s:%s:%03d' {tag} ready $?; \\builtin set +e; done"
)


@dataclass(frozen=True)
class Reply:
    output: bytes
    status: int
    problem: str | None = None

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")


class _Trouble(Exception):
    def __init__(self, problem: str, status: int = KILLED) -> None:
        self.problem, self.status = problem, status


class Shell:
    def __init__(
        self, sandbox: Sandbox, env: Mapping[str, str], *, prelude: str = "", spare_processes: int = 0
    ) -> None:
        self._sandbox = sandbox
        self._prelude = "".join(f"export {shlex.quote(f'{name}={value}')}\n" for name, value in env.items()) + prelude
        self._processes = sandbox.config.processes + spare_processes
        self._tag = 0
        self._pipes = ExitStack()
        self._unread = bytearray()
        sandbox.on_close(self._close)

    async def run(self, command: str, seconds: float, limit: int = limits.OUTPUT) -> Reply:
        output = bytearray()
        try:
            if self._tag and self._reader.at_eof():
                await self.kill()
            if not self._tag:
                await self._start()
            status = await self._watch(command, output, seconds, limit)
            return Reply(bytes(output), status)
        except _Trouble as trouble:
            await despite_cancellation(self.kill())
            return Reply(bytes(output[:limit]), trouble.status, trouble.problem)
        except BaseException:
            await despite_cancellation(self.kill())
            raise

    async def discard_output(self) -> None:
        """Keep reading, so that servers left in the background never block on a full pipe."""
        while await self._reader.read(limits.MB):
            await asyncio.sleep(SETTLE_SECONDS)

    async def kill(self) -> None:
        """End the shell and everything that it started."""
        if self._tag:
            # Closing the pipes first also ends a shell that is only now starting, and has no tag yet.
            self._pipes.close()
            await asyncio.to_thread(tags.kill, self._tag)
            self._tag = 0

    async def _close(self) -> None:
        if self._sandbox.config.unsandboxed:
            await self.kill()
        self._pipes.close()

    async def _start(self) -> None:
        self._tag = 2**40 + secrets.randbits(60)
        self._unread = bytearray()
        self._reader = asyncio.StreamReader(limit=limits.MB)
        commands, self._input = self._open_pipe("in", os.O_RDWR)
        self._pipes.callback(os.close, self._input)
        results, descriptor = self._open_pipe("out", os.O_RDONLY)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self._reader), os.fdopen(descriptor, "rb", buffering=0)
        )
        self._pipes.callback(transport.close)
        self._pipes.callback(self._sandbox.withdraw, f"{self._tag}.*")
        prelude = self._sandbox.offer(f"{self._tag}.prelude", os.fsencode(self._prelude))
        _, command = self._sandbox.exchange_path(f"{self._tag}.command")
        driver = shlex.quote(DRIVER.format(prelude=prelude, command=command, tag=self._tag))
        config = self._sandbox.config
        # Outside a user namespace the process limit would count every process of the bot's user.
        processes = "" if config.unsandboxed else f"ulimit -u {self._processes};"
        self._sandbox.launch(
            f"ulimit -x {self._tag}; ulimit -c 0; ulimit -d {config.memory_mb * 1024}; {processes} "
            f"echo 1000 >/proc/self/oom_score_adj; cd {shlex.quote(self._sandbox.root)}; "
            f"{{ nice -n 5 bash --norc -c {driver}; printf '{self._tag}:ended:%03d' $?; }} >{results} <{commands}"
        )

    def _open_pipe(self, suffix: str, flags: int) -> tuple[str, int]:
        path, inside = self._sandbox.exchange_path(f"{self._tag}.{suffix}")
        os.mkfifo(path)
        path.chmod(0o666)
        return inside, os.open(path, flags | os.O_NONBLOCK)

    async def _watch(self, command: str, output: bytearray, seconds: float, limit: int) -> int:
        """Run the command while keeping an eye on the clock and on the number of processes."""
        reading = asyncio.create_task(self._exchange(command, output, limit))
        try:
            async with asyncio.timeout(seconds):
                while not (await asyncio.wait([reading], timeout=COUNT_SECONDS))[0]:
                    await self._count_processes()
            status = reading.result()
        except TimeoutError:
            raise _Trouble(f"The command timed out after {seconds:g} s and was stopped.", TIMED_OUT) from None
        finally:
            if not reading.cancel():
                reading.exception()
        if BACKGROUND_JOB.search(command) or b"Resource temporarily unavailable" in output:
            await self._await_steady_count()
        return status

    async def _exchange(self, command: str, output: bytearray, limit: int) -> int:
        self._sandbox.offer(f"{self._tag}.command", command.replace("\0", "").encode(errors="replace"))
        with suppress(BlockingIOError):  # Only a command that meddles with the pipe fills it, and that times out.
            os.write(self._input, b"\n")
        mark = re.compile(rb"%d:(ready|ended):(\d{3})" % self._tag)
        output += self._unread
        searched = 0
        while not (found := mark.search(output, searched)):
            searched = max(0, len(output) - 64)
            if searched > limit:
                break
            if not (chunk := await self._reader.read(limits.MB)):
                raise _Trouble("The command killed the shell.")
            output += chunk
        if not found or found.start() > limit:
            raise _Trouble(f"The command flooded its output past {limit / limits.MB:g} MB and was stopped.")
        ended, status = found[1] == b"ended", int(found[2])
        self._unread = output[found.end() :]
        del output[found.start() :]
        if ended:
            raise _Trouble(f"The command ended the shell, with exit status {status}.", status)
        return status

    async def _await_steady_count(self) -> None:
        """A fork bomb in the background returns at once, so watch for as long as the processes multiply."""
        count = 0
        for _ in range(40):
            await asyncio.sleep(SETTLE_SECONDS)
            before, count = count, await self._count_processes()
            if count <= before or count <= 3:
                return

    async def _count_processes(self) -> int:
        count = len(await asyncio.to_thread(tags.tagged, self._tag))
        # A bomb hovers just under the limit, which threads and services use up too.
        if count > self._processes * 3 // 4:
            raise _Trouble(f"The command forked without end ({count} processes) and was stopped.")
        return count
