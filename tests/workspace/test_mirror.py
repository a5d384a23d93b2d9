import asyncio
import base64

import pytest
from aiohttp import web

from bot.config import Repo, SandboxConfig
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.workspace.mirror import PatchRefused
from bot.workspace.workspaces import Workspaces
from tests.repos import commit, git, make_repo
from tests.workspace.rig import FILES, Rig, output, serving

TOKEN = "dummy-token-12345"


def adding(path, mode="100644", line="text"):
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{header}@@ -0,0 +1 @@\n+{line}\n".encode()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_any_ref_of_a_local_repository_resolves_and_nothing_is_written_there(rig):
    base = make_repo(rig.source, FILES)
    side = commit(rig.source, {"side": ""}, branch="side")
    git(rig.source, "checkout", "--quiet", "--detach")
    detached = commit(rig.source, {"app.py": None, "docs/notes.txt": "new", "rün.sh": "#!/bin/sh"})
    before = contents(rig.source)
    mirror, _ = await asyncio.gather(rig.mirror(), rig.mirror())
    assert [await mirror.resolve(ref) for ref in (None, "HEAD~1", "side", side[:8])] == [detached, base, side, side]
    assert await mirror.files(detached) == ["docs/notes.txt", "rün.sh"]
    assert [await mirror.read(detached, path) for path in ("docs/notes.txt", "app.py", "docs")] == [b"new", None, None]
    assert [(change.path, change.status, change.mode) for change in await mirror.changes(base, detached)] == [
        ("app.py", "deleted", "000000"),
        ("docs/notes.txt", "modified", "100644"),
        ("rün.sh", "added", "100755"),
    ]
    assert await (await rig.mirror(branch="side")).resolve() == side
    assert contents(rig.source) == before


async def test_a_shallow_clone_can_be_checked_out(rig):
    make_repo(rig.folder / "full", FILES)
    rig.base = commit(rig.folder / "full", {"new": ""})
    git(rig.folder, "clone", "--quiet", "--depth=1", f"file://{rig.folder}/full", "source")
    async with rig.checkout() as checkout:
        assert await output(checkout, "git log --format=%H") == rig.base


async def test_mistakes_about_the_repository_are_usage_errors(rig):
    mirror = await rig.mirror()
    assert mirror.branch == "main"
    for ref in ("nowhere", "--all", "", "f" * 40, "HEAD~9", "^HEAD"):
        with pytest.raises(UsageError, match="no branch, tag or commit"):
            await mirror.resolve(ref)
    with pytest.raises(UsageError, match="named nowhere"):
        await rig.mirror(branch="nowhere")
    git(rig.folder, "init", "--quiet", "empty")
    for name, cause in {"gone": "not a git", "source/docs": "not a git", "empty": "no commits"}.items():
        with pytest.raises(UsageError, match=cause):
            await rig.mirror(url=str(rig.folder / name))


async def test_a_patch_gives_the_same_commit_on_any_worker(rig):
    here = await rig.mirror()
    there = await Rig(rig.folder / "other").workspaces.mirror(rig.repo)
    head = await here.commit_patch(rig.base, adding("new"), "Add")
    assert await there.commit_patch(rig.base, adding("new"), "Add") == head
    assert await here.commit_patch(rig.base, adding("new"), "Add it") != head
    assert await here.commit_patch(rig.base, b"", "Nothing") == rig.base
    assert await here.resolve(head) == head


async def test_some_patches_are_refused(rig):
    mirror = await rig.mirror()
    ci_files = (".github/workflows/a.yml", ".GitHub/actions/a/b", ".gitlab-ci.yml", ".circleci/a", "api/Jenkinsfile")
    refused = {adding(path): "CI file" for path in ci_files} | {
        adding(".github", "120000"): "CI file",
        adding("sub", "160000", f"Subproject commit {rig.base}"): "gitlink",
        adding(".git/config"): r"in \.git",
        adding("../outside"): "outside the tree",
        adding("big", line="x" * 2**20): "larger than 1 MB",
        adding("app.py"): "does not apply",
        b"nonsense": "does not apply",
    }
    for patch, cause in refused.items():
        with pytest.raises(PatchRefused, match=cause):
            await mirror.commit_patch(rig.base, patch, "Try")
    assert await mirror.commit_patch(rig.base, adding(".github/README.md"), "Fine") != rig.base


async def test_composing_takes_each_path_from_its_commit(rig):
    await rig.mirror(FILES | {"run.sh": "#!/bin/sh"})
    head = commit(rig.source, {"app.py": "VALUE = 2\n", "new.py": "", "docs/notes.txt": None})
    mirror = await rig.mirror()
    mixed = await mirror.compose(head, take={"new.py": rig.base, "docs/notes.txt": rig.base}, write={"run.sh": b"x"})
    changes = await mirror.changes(rig.base, mixed)
    assert [(change.path, change.mode) for change in changes] == [("app.py", "100644"), ("run.sh", "100755")]
    assert await mirror.read(mixed, "run.sh") == b"x"


async def test_pushing_replaces_only_our_own_commits(rig):
    mirror = await rig.mirror()
    first, second = [await mirror.commit_patch(rig.base, adding(name), name) for name in ("first", "second")]
    for branch in ("main", "loopbot/../main", "loopbot/a:main"):
        with pytest.raises(LoopbotError, match="only to"):
            await mirror.push(first, branch)
    for head in (first, first, second):
        await mirror.push(head, "loopbot/fix")
        assert git(rig.source, "rev-parse", "loopbot/fix") == head
    theirs = commit(rig.source, {"review": ""}, branch="loopbot/fix")
    await mirror.push(second, "loopbot/fix")
    with pytest.raises(LoopbotError, match="somebody else's commits"):
        await mirror.push(first, "loopbot/fix")
    assert git(rig.source, "rev-parse", "loopbot/fix") == theirs


async def test_a_rejected_push_says_why(rig):
    mirror = await rig.mirror()
    hook = rig.source / ".git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho frozen for the release; exit 1")
    hook.chmod(0o755)
    with pytest.raises(LoopbotError, match=r"(?s)rejected loopbot/fix.*frozen for the release") as caught:
        await mirror.push(rig.base, "loopbot/fix")
    assert not isinstance(caught.value, Unavailable)


async def test_the_token_goes_only_to_github_and_is_stored_nowhere(rig):
    base = make_repo(rig.source, FILES)
    git(rig.source, "update-server-info")
    (rig.folder / ".gitconfig").write_text("[credential]\nhelper = store\n")
    expected = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    seen = []

    async def private_repository(request):
        seen.append((request.host, request.headers.get("Authorization")))
        if request.path.startswith("/moved"):
            return web.Response(status=302, headers={"Location": f"http://{other}/info/refs?{request.query_string}"})
        if request.headers.get("Authorization") != expected:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        return web.FileResponse(rig.source / ".git" / request.path[1:])

    async with serving(private_repository) as github, serving(private_repository) as other:
        variables = {"HOME": str(rig.folder)}
        workspaces = Workspaces(
            rig.home, SandboxConfig(), github_token=TOKEN, github_hosts=[github], variables=variables
        )
        mirror = await workspaces.mirror(Repo(name="shop", url=f"http://{github}/"))
        assert (mirror.branch, await mirror.resolve(), await mirror.resolve("HEAD")) == ("main", base, base)
        for url in (f"http://{other}/", f"http://{github}/moved"):
            with pytest.raises(Unavailable, match="refused access") as caught:
                await workspaces.mirror(Repo(name="shop", url=url))
            assert caught.value.needs_operator
    assert {header for host, header in seen if host == other} == {None}
    assert not any(TOKEN.encode() in data for data in contents(rig.folder).values())


async def test_a_server_in_trouble_is_unavailable(rig):
    async def overloaded(_):
        return web.Response(status=503)

    async with serving(overloaded) as address:
        with pytest.raises(Unavailable, match="out of reach") as caught:
            await rig.mirror(url=f"http://bot:{TOKEN}@{address}/shop")
    assert TOKEN not in str(caught.value)
