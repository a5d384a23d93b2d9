import asyncio
import re

import pytest

from bot.errors import LoopbotError
from bot.workspace.mirror import PatchRefused
from tests.repos import git
from tests.workspace.rig import FILES, output


def paths(snapshot):
    return re.findall(r"^diff --git a/(\S+)", snapshot.patch.decode(), re.MULTILINE)


async def test_reading_and_writing(rig):
    async with rig.checkout({"run.sh": "#!/bin/sh\n"}) as checkout:
        await checkout.run("cd /tmp; mkfifo /workspace/pipe; truncate -s 1G /workspace/huge")
        await checkout.write("new/-it's $(here)", bytes(range(256)))
        assert await checkout.read("new/-it's $(here)", 256) == bytes(range(256))
        await checkout.write("run.sh", b"#!/bin/sh\necho ran")
        assert await output(checkout, "/workspace/run.sh") == "ran"
        for path, cause in {"gone": "no such file", "new": "folder", "pipe": "regular", "huge": "larger"}.items():
            with pytest.raises(LoopbotError, match=f"{path} cannot be read.*{cause}"):
                await checkout.read(path, 1000)
        for path in ("new", "pipe", "run.sh/below", "/venv/file"):
            with pytest.raises(LoopbotError, match="cannot be written"):
                await checkout.write(path, b"")


async def test_calls_at_the_same_time_take_turns(rig):
    async with rig.checkout() as checkout:
        calls = (checkout.write("a", b"1"), checkout.run("cat a >b"), checkout.read("b", 9), checkout.snapshot())
        _, _, data, snapshot = await asyncio.gather(*calls)
        assert (data, paths(snapshot)) == (b"1", ["a", "b"])


async def test_no_write_hides_behind_the_last_snapshot(rig):
    writes = [
        "mkdir -p a/b; echo 1 >a/b/c; touch -d 2020-01-01 a/b/c",
        "echo 2 >a/b/c; touch -d 2020-01-01 a/b/c",
        "chmod +x a/b/c",
        "mv a/b a/d",
        "rm app.py",
        "rm a/d/c",
    ]
    async with rig.checkout() as checkout:
        trees = set()
        for write in writes:
            await checkout.run(f"{write}; sleep 0.05")
            trees.add((await checkout.snapshot()).tree)
            assert (await checkout.snapshot()).tree in trees
        assert len(trees) == len(writes)


async def test_the_agent_sees_an_ordinary_repository(rig):
    await rig.mirror()
    git(rig.source, "tag", "--annotate", "--message=First", "v1.0")
    async with rig.checkout(setup="echo made >generated") as checkout:
        assert await output(checkout, "git status --short; git describe; git rev-parse HEAD") == f"v1.0\n{rig.base}"
        assert await output(checkout, "echo x >>app.py; git diff --name-only; git commit -qam mine") == "app.py"


async def test_a_snapshot_holds_the_work_and_nothing_else(rig):
    files = FILES | {".gitignore": "*.log\nlocal/\n", "tracked.log": "", "package-lock.json": "{}", "template": ""}
    setup = "mkdir -p node_modules/x local; touch node_modules/x/a local/a 'odd [1]*'"
    setup += "; echo 2 >package-lock.json; rm template"
    async with rig.checkout(files, setup=setup) as checkout:
        assert (await checkout.snapshot()).patch == b""
        await output(checkout, "mkdir __pycache__; touch __pycache__/a.pyc .coverage new.log node_modules/b new.py")
        await output(checkout, "echo 'VALUE = 2' >app.py; echo more >tracked.log; rm docs/notes.txt")
        assert paths(await checkout.snapshot()) == ["app.py", "docs/notes.txt", "new.py", "tracked.log"]
        await output(checkout, "git checkout -q app.py docs tracked.log; rm new.py new.log .gitignore")
        assert paths(await checkout.snapshot()) == [".gitignore"]


async def test_a_snapshot_does_not_depend_on_the_agents_shell_or_git(rig):
    meddling = [
        "git commit -qam work; git switch -qc other; touch x; git add x; git stash -q",
        "git config diff.noprefix true; git config --global core.autocrlf true; echo app.py >.git/info/exclude",
        "git init -q nested; rm -rf .git /tmp/*",
        "cd /; git() { :; }; export PATH=/none GIT_DIR=/none",
    ]
    async with rig.checkout() as checkout:
        await checkout.write("app.py", b"VALUE = 2\r\n")
        expected = await checkout.snapshot()
        assert paths(expected) == ["app.py"]
        for command in meddling:
            await output(checkout, command)
            assert await checkout.snapshot() == expected, command


async def test_a_patch_gives_the_same_tree_by_every_route(rig):
    environment, mirror = await rig.environment(FILES | {"file": "", "tool": ""}), await rig.mirror()
    async with environment.checkout(rig.base) as checkout:
        await output(checkout, r"printf '\0\1\377' >'dàta file'; chmod +x tool; rm file; mkdir file; touch file/in")
        await output(checkout, "mv docs moved; ln -s moved docs")
        snapshot = await checkout.snapshot()
    async with environment.checkout(rig.base) as checkout:
        await checkout.apply(snapshot.patch)
        assert await checkout.snapshot() == snapshot
        with pytest.raises(LoopbotError, match="does not apply"):
            await checkout.apply(snapshot.patch)
    head = await mirror.commit_patch(rig.base, snapshot.patch, "Change everything")
    assert await mirror.diff(rig.base, head) == snapshot.patch
    async with environment.checkout(head) as checkout:
        assert await output(checkout, "git status --short; git rev-parse HEAD^{tree}") == snapshot.tree
        assert (await checkout.snapshot()).patch == b""


@pytest.mark.parametrize("command", ["seq 300000 >big", "truncate -s 50G big"])
async def test_a_huge_change_is_refused_until_it_goes(rig, command):
    async with rig.checkout() as checkout:
        await output(checkout, command)
        with pytest.raises(PatchRefused, match="larger than 1 MB"):
            await checkout.snapshot()
        await output(checkout, "mv big big.pyc; touch small")
        assert paths(await checkout.snapshot()) == ["small"]
