"""One running sandbox: its folder on the host, its mounts, and the process that keeps it alive."""

import asyncio
import os
import secrets
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.config import SandboxConfig
from bot.errors import LoopbotError
from bot.tasks import despite_cancellation
from bot.text import tail
from bot.workspace import host
from bot.workspace.bubblewrap import INSIDE, UNPRIVILEGED, Bubblewrap, Mount, explain_failure

# The folders that setup fills, and where a sandbox sees them.
PLACES: Mapping[str, str] = {"tree": "/workspace", "home": "/home/sandbox", "venv": "/venv"}
OWN = "/run/loopbot"
START_SECONDS = 60
# Job control gives each shell a process group of its own, and leaves Ctrl-C working for the programs under test.
KEEPER = """echo ready; exec >/dev/null 2>&1; set -m
while IFS= read -r line && [ -n "$line" ]; do (set +m; eval "$line") </dev/null & done
for job in $(jobs -p); do kill -KILL -- "-$job"; done"""


@dataclass(frozen=True)
class Sandboxes:
    """What this machine can do. Without `bwrap`, nothing is confined."""

    folder: Path
    config: SandboxConfig
    bwrap: Bubblewrap | None
    overlay: bool

    @asynccontextmanager
    async def open(
        self, layers: Path, objects: Path | None = None, mounts: Sequence[Path] = (), *, for_setup: bool = False
    ) -> AsyncIterator["Sandbox"]:
        """Setup has the network and writes to `layers` itself. Anything else gets neither, but a private copy."""
        folder = self.folder / secrets.token_hex(8)
        cleanup = AsyncExitStack()
        try:
            cleanup.callback(host.lock_file(folder).unlink, missing_ok=True)
            await cleanup.enter_async_context(host.lock(folder))
            cleanup.push_async_callback(host.remove, folder)
            sandbox = Sandbox(self, folder, cleanup)
            await sandbox.start(layers, objects, mounts, for_setup)
            yield sandbox
        finally:
            await despite_cancellation(cleanup.aclose())

    def writable_folder(self, folder: Path) -> Path:
        host.make_folder(folder)
        if self.bwrap and os.geteuid() == 0:
            try:
                os.chown(folder, UNPRIVILEGED, UNPRIVILEGED)
            except OSError as error:
                raise LoopbotError(explain_failure(f"no other user id in this namespace: {error.strerror}")) from None
        return folder


class Sandbox:
    """Its paths are as commands see them."""

    def __init__(self, machine: Sandboxes, folder: Path, cleanup: AsyncExitStack) -> None:
        self.config = machine.config
        self._machine = machine
        self._folder = folder
        self._cleanup = cleanup
        self._mounts: list[Mount] = []

    async def start(self, layers: Path, objects: Path | None, mounts: Sequence[Path], for_setup: bool) -> None:
        machine = self._machine
        self._mounts += [Mount(path, str(path)) for path in sorted(mounts)]
        self._exchange = self._mount(host.make_folder(self._folder / "exchange"), f"{OWN}/exchange")
        self.state = self._mount(machine.writable_folder(self._folder / "state"), f"{OWN}/state", writable=True)
        self.objects = self._mount(objects, f"{OWN}/objects") if objects else ""
        self.scratch = "/tmp" if machine.bwrap else str(host.make_folder(self._folder / "tmp"))
        self.root, self.home, self.venv = [await self._layer(layers / name, for_setup) for name in PLACES]
        self.changes = self._folder / "tree/upper" if machine.overlay and not for_setup else None  # on the host
        confine = []
        if machine.bwrap:
            self._add_accounts(for_setup)
            confine = machine.bwrap.command(self._mounts, network=for_setup, memory_mb=self.config.memory_mb)
        self._keeper = await host.spawn(*confine, "bash", "--norc", "-c", KEEPER)
        self.on_close(self._stop)
        assert self._keeper.stdout and self._keeper.stderr
        try:
            async with asyncio.timeout(START_SECONDS):
                if not await self._keeper.stdout.readline():
                    said = (await self._keeper.stderr.read()).decode(errors="replace")
                    raise LoopbotError(explain_failure(tail(said, 500)))
        except TimeoutError:
            raise LoopbotError(explain_failure(f"no answer within {START_SECONDS} s")) from None

    def launch(self, line: str) -> None:
        """Start a line of bash in the background."""
        assert self._keeper.stdin
        if self._keeper.returncode is not None:
            raise LoopbotError("The sandbox is gone, perhaps for lack of memory. Try again.")
        self._keeper.stdin.write(os.fsencode(line + "\n"))

    def exchange_path(self, name: str) -> tuple[Path, str]:
        """A place that only the host can write to: its path there, and its path inside, quoted for bash."""
        return self._folder / "exchange" / name, shlex.quote(f"{self._exchange}/{name}")

    def offer(self, name: str, data: bytes) -> str:
        """Hand data to the sandbox, and return its quoted path there."""
        path, inside = self.exchange_path(name)
        path.unlink(missing_ok=True)  # Truncating would make ext4 flush the file to disk.
        path.write_bytes(data)
        path.chmod(0o644)
        return inside

    def withdraw(self, pattern: str) -> None:
        for path in (self._folder / "exchange").glob(pattern):
            path.unlink()

    def on_close(self, action: Callable[[], Awaitable[object]]) -> None:
        self._cleanup.push_async_callback(action)

    def _mount(self, source: Path, target: str, *, writable: bool = False, changes: Path | None = None) -> str:
        self._mounts.append(Mount(source, target, writable, changes))
        return target if self._machine.bwrap else str(source)

    async def _layer(self, source: Path, for_setup: bool) -> str:
        target, private = PLACES[source.name], self._folder / source.name
        if for_setup:
            return self._mount(self._machine.writable_folder(source), target, writable=True)
        if self._machine.bwrap and source.name == "venv":
            return self._mount(source, target)
        if self._machine.overlay:
            for part in (private, private / "upper", private / "work"):
                self._machine.writable_folder(part)
            return self._mount(source, target, changes=private)
        copied = await host.execute("cp", "-a", source, private)
        if copied.status:
            raise LoopbotError(f"A checkout cannot be made. Check the free disk space. {tail(copied.stderr, 500)}")
        return self._mount(private, target, writable=True)

    def _add_accounts(self, network: bool) -> None:
        hosts = "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n"
        files = {
            "passwd": f"sandbox:x:{INSIDE}:{INSIDE}::{self.home}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
            "group": f"sandbox:x:{INSIDE}:\nnogroup:x:65534:\n",
            "hosts": hosts,
        }
        if network:
            files |= {
                name: files.get(name, "") + Path("/etc", name).read_text(errors="replace")
                for name in ("hosts", "resolv.conf")
                if Path("/etc", name).exists()
            }
        for name, text in files.items():
            self.offer(name, text.encode())
            self._mount(self.exchange_path(name)[0], f"/etc/{name}")

    async def _stop(self) -> None:
        """When the keeper exits, the kernel ends all else in its namespace, and only then does bwrap exit."""
        assert self._keeper.stdin
        if self._keeper.returncode is None:
            self._keeper.stdin.write(b"\n")
        self._keeper.stdin.close()
        try:
            await asyncio.wait_for(self._keeper.wait(), 3)
        except TimeoutError:
            with suppress(ProcessLookupError):
                self._keeper.kill()
            await self._keeper.wait()
