"""The command line that confines a sandbox."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot import limits
from bot.errors import LoopbotError
from bot.workspace.host import SYSTEM_PATH, execute

# Root hands sandboxes to this id. Unlike `nobody`, it is shared with no service that could look into them.
UNPRIVILEGED = 65533
INSIDE = 1000
TOP_FOLDERS = ("/bin", "/sbin", "/lib", "/lib32", "/lib64")
SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "os-release", "mime.types", "protocols", "services", "fonts", "chromium.d"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/tls/cert.pem", "pki/ca-trust", "ca-certificates"),
    *("crypto-policies", "java-*", "maven/m2.conf", "maven/logging"),
)
OPT_OUT = "To run code without a sandbox instead, set unsandboxed = true under [sandbox] in loopbot.toml."


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False
    # With this folder, the mount is an overlay: writes land there, and `source` stays as it is.
    changes: Path | None = None


@dataclass(frozen=True)
class Bubblewrap:
    program: Path
    options: frozenset[str]

    @classmethod
    async def find(cls, search_path: str) -> "Bubblewrap":
        if not (program := shutil.which("bwrap", path=search_path)):
            raise LoopbotError(
                "The sandbox needs bubblewrap, which is not installed. "
                f"Install it (Linux only), for example with `sudo apt-get install bubblewrap`. {OPT_OUT}"
            )
        return cls(Path(program).resolve(), frozenset((await execute(program, "--help")).text.split()))

    def command(self, mounts: Sequence[Mount], *, network: bool, memory_mb: int) -> list[str]:
        """Everything up to the program to run, which becomes process 1 so that nothing inside can kill it."""
        stage = _Stage() if os.geteuid() == 0 else None
        reach = stage.reach if stage else str
        size = ["--size", str(memory_mb * limits.MB)] if "--size" in self.options else []
        words = [reach(self.program), "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"]
        words += ["--new-session", "--as-pid-1", "--hostname", "sandbox", "--uid", str(INSIDE), "--gid", str(INSIDE)]
        words += ["--disable-userns"] if "--disable-userns" in self.options else []
        words += ["--share-net"] if network else []
        words += [*_programs(), "--proc", "/proc", "--dev", "/dev"]
        words += [*size, "--tmpfs", "/tmp", *size, "--tmpfs", "/dev/shm"]
        words += ["--symlink", "/tmp", "/var/run/postgresql"]
        settings = [
            Mount(path, str(path)) for name in SYSTEM_SETTINGS for path in Path("/etc").glob(name) if path.exists()
        ]
        for mount in (*settings, *mounts):
            source = reach(mount.source.resolve())
            if mount.changes:
                changes = reach(mount.changes)
                words += ["--overlay-src", source, "--overlay", f"{changes}/upper", f"{changes}/work", mount.target]
            else:
                words += ["--bind" if mount.writable else "--ro-bind", source, mount.target]
        words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"]
        return stage.command(self.program) + words if stage else words


class _Stage:
    """Root's extra step. Limits do not bind root, but another user cannot reach sources below a private folder.

    So a first, privileged bubblewrap binds each source to an open place, and the real one starts there unprivileged.
    """

    def __init__(self) -> None:
        self._places: dict[Path, str] = {}

    def reach(self, source: Path) -> str:
        if source.is_relative_to("/usr") or source.is_relative_to("/etc"):
            return str(source)
        return self._places.setdefault(source, f"/stage/{len(self._places)}")

    def command(self, bwrap: Path) -> list[str]:
        words = [str(bwrap), "--die-with-parent", *_programs(), "--ro-bind", "/etc", "/etc", "--bind", "/proc", "/proc"]
        words += ["--dev", "/dev", "--dir", "/tmp", "--dir", "/stage"]
        for source, place in self._places.items():
            words += ["--bind", str(source), place]
        drop = [f"--reuid={UNPRIVILEGED}", f"--regid={UNPRIVILEGED}", "--clear-groups", "--inh-caps=-all"]
        return [*words, "--", shutil.which("setpriv", path=SYSTEM_PATH) or "setpriv", *drop]


def _programs() -> list[str]:
    words = ["--ro-bind", "/usr", "/usr"]
    for folder in map(Path, TOP_FOLDERS):
        if folder.is_symlink():
            words += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.exists():
            words += ["--ro-bind", str(folder), str(folder)]
    return words


def explain_failure(said: str) -> str:
    if "setpriv" in said and "No such file" in said:
        remedy = "As root it needs setpriv: install util-linux, or run Loopbot as an ordinary user."
    elif "setting up uid map" in said or "RTM_NEWADDR" in said:
        remedy = (
            "AppArmor restricts user namespaces here: give bwrap a profile with `userns`, as docs/sandbox.md shows."
        )
    elif "namespace" in said or "Operation not permitted" in said or "Failed to make / slave" in said:
        remedy = (
            "This machine or container does not allow the namespaces that it needs. Run Loopbot as an ordinary user, "
            "with user namespaces enabled; docs/sandbox.md has the settings for containers."
        )
    else:
        remedy = "See docs/sandbox.md."
    return f"The sandbox cannot start ({said or 'no message'}). {remedy} {OPT_OUT}"
