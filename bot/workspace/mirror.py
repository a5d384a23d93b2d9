"""The trusted bare copy of a repository. It is the only place where the host runs git on a model's change."""

import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from bot.errors import LoopbotError, UsageError
from bot.text import tail
from bot.workspace import protected
from bot.workspace.host import Finished, execute, lock, make_folder
from bot.workspace.remote import Remote

AUTHOR, EMAIL = "Loopbot", "loopbot@localhost"
Status = Literal["added", "modified", "deleted"]
STATUS: Mapping[str, Status] = {"A": "added", "D": "deleted"}
SYMLINK = "120000"
SHA = re.compile(r"[0-9a-f]{40}")


class PushRejected(LoopbotError):
    """The remote's rules forbid it, so waiting does not help."""


class PatchRefused(LoopbotError):
    """A change that the bot will not commit."""


@dataclass(frozen=True)
class Change:
    path: str
    status: Status
    mode: str
    blob: str


class Mirror:
    def __init__(self, folder: Path, remote: Remote, branch: str | None) -> None:
        self.objects = folder / "objects"
        self._folder = folder
        self._remote = remote
        self._branch = branch
        # Sandboxes can read `objects`, so what runs commit is kept apart: one run never sees another's work.
        self._own_objects = {"GIT_OBJECT_DIRECTORY": str(folder / "drafts")}

    @property
    def url(self) -> str:
        return self._remote.url

    async def update(self) -> None:
        """Create the mirror, or fetch what is new."""
        head = await self._remote.refs(self._folder.parent, "HEAD")
        if not self._branch:
            default = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", head, re.MULTILINE)
            self._branch = default[1] if default else None
        fetched = await self._fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if fetched.status:
            raise self._remote.trouble(fetched)
        if not head and not self._branch:
            branches = (await self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).text.split()
            if not branches:
                raise UsageError(f"{self._remote.shown} has no commits yet. Commit something first.")
            self._branch = next((name for name in ("main", "master") if name in branches), branches[0])
        await self.resolve()

    @property
    def branch(self) -> str:
        return self._branch or "HEAD"

    async def resolve(self, ref: str | None = None) -> str:
        name = ref if ref is not None else f"refs/heads/{self._branch}" if self._branch else "HEAD"
        query = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        name = name.replace("\0", "?")
        if self._remote.path:
            name = (await self._remote.git(self._remote.path, *query, f"{name}^{{commit}}")).text or name
        elif self._branch:
            name = re.sub(r"^HEAD\b", lambda _: f"refs/heads/{self._branch}", name)
        found = await self._try(*query, f"{name}^{{commit}}")
        if found.status and SHA.fullmatch(name):
            await self._fetch(name)
            found = await self._try(*query, f"{name}^{{commit}}")
        if found.status or not SHA.fullmatch(found.text):
            unknown = self._branch if ref is None else ref
            raise UsageError(f"{self._remote.shown} has no branch, tag or commit named {unknown}. Check the name.")
        return found.text

    async def files(self, commit: str) -> list[str]:
        return _fields(await self._git("ls-tree", "-rz", "--name-only", commit))

    async def entries(self, commit: str, *paths: str) -> dict[str, str]:
        """Each path, or each of those given, with its mode, type and object id."""
        listed = await self._git("ls-tree", "-rz", commit, "--", *paths, env={"GIT_LITERAL_PATHSPECS": "1"})
        return {path: entry for entry, _, path in (line.partition("\t") for line in _fields(listed))}

    async def read(self, commit: str, path: str) -> bytes | None:
        found = await self._try("cat-file", "blob", f"{commit}:{path}")
        return None if found.status else found.stdout

    async def changes(self, base: str, head: str) -> list[Change]:
        return [
            Change(path, STATUS.get(status, "modified"), mode, blob)
            for path, (_, mode, _, blob, status) in await self._raw_changes(base, head)
        ]

    async def diff(self, base: str, head: str) -> bytes:
        return (await self._git("diff-tree", "-p", "--binary", "--no-renames", base, head)).stdout

    async def contains(self, head: str, commit: str) -> bool:
        """Whether `commit` is `head` or in its history."""
        return (await self._try("merge-base", "--is-ancestor", commit, head)).status == 0

    async def under_own_commits(self, head: str, base: str) -> str | None:
        """The commit where `head` left `base`, unless somebody else has a commit in between."""
        if await self._any_by_others(head, "--not", base):
            return None
        return (await self._git("merge-base", head, base)).text

    async def commit_patch(self, base: str, patch: bytes, message: str) -> str:
        """The same arguments give the same commit. It is dated like `base`."""
        if not patch.strip():
            return base
        if protected.too_large(patch):
            raise PatchRefused(protected.TOO_LARGE)
        async with self._index(base) as index:
            applied = await self._try("apply", "--cached", "--whitespace=nowarn", stdin=patch, env=index)
            if applied.status:
                inside_git = "invalid path" in applied.stderr
                cause = "touches a path in .git or outside the tree" if inside_git else f"does not apply to {base[:12]}"
                raise PatchRefused(f"The change {cause}: {tail(applied.stderr, 500)}")
            tree = (await self._git("write-tree", env=index)).text
        for path, (old_mode, mode, *_) in await self._raw_changes(base, tree):
            if objection := protected.objection(path, old_mode, mode):
                raise PatchRefused(objection)
        return await self._commit(tree, base, message)

    async def compose(self, commit: str, *, take: Mapping[str, str], write: Mapping[str, bytes] = {}) -> str:
        """`commit`, with each path of `take` as it is in the commit that it maps to, and `write` laid over."""
        trees = {source: await self.entries(source, *take, *write) for source in {commit, *take.values()}}
        entries = {path: trees[source].get(path) for path, source in take.items()}
        for path, data in write.items():
            executable = (entries.get(path) or trees[commit].get(path, "")).startswith("100755")
            blob = await self._git("hash-object", "-w", "--stdin", stdin=data)
            entries[path] = f"{'100755' if executable else '100644'} blob {blob.text}"
        # Removals sort first, so that a file can take a folder's place.
        lines = sorted(f"{entry or '0 ' + '0' * 40}\t{path}\0" for path, entry in entries.items())
        async with self._index(commit) as index:
            await self._git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)), env=index)
            tree = (await self._git("write-tree", env=index)).text
        return await self._commit(tree, commit, "Compose a tree for testing")

    async def push(self, commit: str, branch: str) -> None:
        ref = f"refs/heads/{branch}"
        if not branch.startswith("loopbot/") or (await self._try("check-ref-format", ref)).status:
            raise LoopbotError(f"I push only to well-formed branches under loopbot/, and {branch} is not one.")
        listed = re.search(rf"^(\w+)\t{re.escape(ref)}$", await self._remote.refs(self._folder, ref), re.MULTILINE)
        tip = listed[1] if listed else ""
        if tip == commit:
            return
        if tip and await self._holds_work_of_others(tip, commit):
            if await self.contains(tip, commit):
                return
            raise LoopbotError(f"{branch} holds somebody else's commits, so I left it alone. Merge or delete it.")
        options = ("--porcelain", "--no-follow-tags", "--no-signed", f"--force-with-lease={ref}:{tip}")
        pushed = await self._remote.git(
            self._folder, "push", *options, "--", self.url, f"{commit}:{ref}", env=self._own_objects | {"GIT_DIR": "."}
        )
        if rejection := re.search(r"^!\t\S+\t(.*rejected.*)", pushed.text, re.MULTILINE):
            said = tail("\n".join([rejection[1], *re.findall(r"^remote: (.*\S)", pushed.stderr, re.MULTILINE)]), 500)
            raise PushRejected(f"{self._remote.shown} rejected {branch}. Check its branch rules. Git said: {said}")
        if pushed.status:
            raise self._remote.trouble(pushed)

    async def rehearse_push(self) -> None:
        """The remote asks for write access, and nothing is sent."""
        wish = ("push", "--dry-run", "--", self.url, f"{await self.resolve()}:refs/heads/loopbot/doctor")
        if (tried := await self._remote.git(self._folder, *wish, env={"GIT_DIR": "."})).status:
            raise self._remote.trouble(tried)

    async def pack(self, *commits: str) -> bytes:
        """What a sandbox needs, beyond `objects`, to have these commits."""
        listed = await self._git("rev-list", "--objects", "--no-object-names", *commits, "--not", "--all", "--")
        if not listed.stdout:
            return b""
        return (await self._git("pack-objects", "--quiet", "--local", "--stdout", stdin=listed.stdout)).stdout

    async def history_files(self) -> dict[str, bytes]:
        """The files of a git folder that `git describe` and `git log` need besides objects."""
        tags = await self._git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        shallow = self._folder / "shallow"
        return {"packed-refs": tags.stdout, "shallow": shallow.read_bytes() if shallow.exists() else b""}

    async def _holds_work_of_others(self, tip: str, commit: str) -> bool:
        fetched = await self._fetch(tip)
        if fetched.status:
            raise self._remote.trouble(fetched)
        return await self._any_by_others(tip, "--not", commit, "--exclude=loopbot/*", "--branches")

    async def _any_by_others(self, *revisions: str) -> bool:
        emails = await self._git("log", "--format=%ae%n%ce", *revisions)
        return any(email != EMAIL for email in emails.stdout.decode(errors="replace").splitlines())

    async def _fetch(self, *refspecs: str) -> Finished:
        async with lock(self._folder):
            alternates = self._folder / "drafts/info/alternates"
            if not alternates.exists():
                await self._git(
                    "init", "--quiet", "--bare", "--template=", env={"GIT_OBJECT_DIRECTORY": str(self.objects)}
                )
                make_folder(alternates.parent)
                alternates.write_text("../objects\n")
            options = ("--quiet", "--prune", "--no-tags", "--update-shallow", "--no-recurse-submodules")
            bare = {"GIT_DIR": str(self._folder)}
            return await self._remote.git(self._folder, "fetch", *options, "--", self.url, *refspecs, env=bare)

    async def _raw_changes(self, base: str, head: str) -> list[tuple[str, list[str]]]:
        """Each path with its old mode, new mode, old blob, new blob and status letter."""
        fields = _fields(
            await self._git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
        )
        return [(path, raw[1:].split()) for raw, path in zip(fields[::2], fields[1::2], strict=True)]

    @asynccontextmanager
    async def _index(self, commit: str) -> AsyncIterator[dict[str, str]]:
        with TemporaryDirectory(dir=self._folder / "drafts") as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self._git("read-tree", commit, env=index)
            yield index

    async def _commit(self, tree: str, parent: str, message: str) -> str:
        date = (await self._git("log", "-1", "--format=%ct", parent, "--")).text
        identity = {"NAME": AUTHOR, "EMAIL": EMAIL, "DATE": f"@{date} +0000"}
        env = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in identity.items()}
        text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        return (await self._git("commit-tree", tree, "-p", parent, stdin=text, env=env)).text

    async def _git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> Finished:
        finished = await self._try(*arguments, stdin=stdin, env=env)
        if finished.status:
            raise LoopbotError(f"git {arguments[0]} failed in {self._folder}: {tail(finished.stderr, 500)}")
        return finished

    async def _try(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> Finished:
        """Git without anybody's settings, so that every worker gets the same result."""
        env = {"GIT_DIR": str(self._folder), "GIT_CONFIG_NOSYSTEM": "1", **self._own_objects, **env}
        return await execute("git", "-c", "core.protectHFS=true", *arguments, stdin=stdin, env=env)


def _fields(finished: Finished) -> list[str]:
    return os.fsdecode(finished.stdout).split("\0")[:-1]
