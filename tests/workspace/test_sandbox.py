import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest
from aiohttp import web

from bot.errors import LoopbotError, UsageError
from tests.repos import ROOT, make_repo, offline_python, write_files
from tests.workspace.rig import output, running, serving, unique_sleep, until

SAMPLE = {"app.py": "VALUE = 1\n", "tests/test_app.py": "import app\ndef test_value(): assert app.VALUE == 1\n"}
WORKER = """
import asyncio, pathlib, sys
from tests.repos import offline_python
from tests.workspace.rig import Rig, output

async def main():
    rig = Rig(pathlib.Path(sys.argv[1]))
    async with rig.checkout(**offline_python()) as checkout:
        print(await output(checkout, sys.argv[2]))
    print("left:", rig.leftovers())

asyncio.run(main())
"""


def fake_bwrap(rig, script):
    folder = write_files(rig.folder / "bin", {"bwrap": f"#!/bin/sh\n{script}\n"})
    rig.configure({"PATH": f"{folder}:{os.environ['PATH']}"})


async def test_pytest_runs_from_a_mounted_virtual_environment_under_a_strict_umask(rig):
    before = os.umask(0o077)
    try:
        async with rig.checkout(SAMPLE, **offline_python()) as checkout:
            assert "1 passed" in await output(checkout, "pytest -q && python -c 'import ssl, sqlite3'")
    finally:
        os.umask(before)
    assert rig.home.stat().st_mode & 0o777 == 0o700


async def test_host_files_and_variables_are_out_of_sight(rig, monkeypatch):
    private, shared = rig.folder / "private.txt", rig.folder / "shared"
    private.write_text("private")
    shared.mkdir()
    shared.chmod(0o777)
    (shared / "data").write_text("shared")
    (shared / "data").chmod(0o644)
    monkeypatch.setenv("SLACK_BOT_TOKEN", "dummy-token")
    rig.configure({"SLACK_BOT_TOKEN": "dummy-token"})
    async with rig.checkout(mounts=[shared], env={"MODE": "test"}) as checkout:
        assert await output(checkout, f"cat {shared}/data; echo $MODE; ln -s {private} link") == "sharedtest"
        for command in (f"cat {private}", f"ls {rig.home}", f"touch {shared}/new"):
            assert (await checkout.run(command)).exit_code, command
        with pytest.raises(LoopbotError, match="no such file"):
            await checkout.read("link", 100)
        await checkout.write("link", b"overwritten")
        assert "dummy-token" not in await output(checkout, "env; cat /proc/1/environ")
    assert private.read_text() == "private"


async def test_only_setup_reaches_a_server_on_the_host(rig):
    async def answer(_):
        return web.Response()

    async with serving(answer) as address:
        connect = f": </dev/tcp/{address.replace(':', '/')}"
        async with rig.checkout(setup=connect) as checkout:
            assert "refused" in (await checkout.run(connect)).output


async def test_one_run_cannot_see_anothers_work(rig):
    environment, mirror = await rig.environment(), await rig.mirror()
    draft = await mirror.compose(rig.base, take={}, write={"draft": b"theirs"})
    async with environment.checkout(draft) as theirs, environment.checkout(rig.base) as ours:
        await output(theirs, f"git cat-file -e {draft} && touch edit /tmp/edit ~/edit")
        assert (await ours.run(f"git cat-file -e {draft}")).exit_code
        assert await output(ours, "find . /tmp ~ -name edit -o -name draft") == ""


async def test_bad_mounts_are_explained(rig):
    for mount, cause in {rig.folder / "gone": "does not exist", rig.folder: "Loopbot's own state"}.items():
        with pytest.raises(UsageError, match=cause):
            await rig.environment(mounts=[mount])


async def test_a_node_from_a_private_folder_is_found(rig):
    prefix = rig.folder / "nvm/v99"
    make_repo(prefix, {"bin/node": "#!/bin/sh\ncat ${0%/*}/../lib/version", "lib/version": "v99", "include/node/a": ""})
    rig.configure({"PATH": f"{prefix}/bin:{os.environ['PATH']}"})
    async with rig.checkout() as checkout:
        assert await output(checkout, "node") == "v99"


async def test_a_missing_bubblewrap_fails_closed(rig):
    rig.configure({"PATH": str(rig.folder)})
    with pytest.raises(LoopbotError, match=r"apt-get install bubblewrap.*unsandboxed = true"):
        await rig.workspaces.self_test()


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [("setting up uid map: Permission denied", "AppArmor"), ("No permissions to create new namespace", "container")],
)
async def test_a_blocked_bubblewrap_is_explained(rig, complaint, remedy):
    fake_bwrap(rig, f"echo 'bwrap: {complaint}' >&2; exit 1")
    with pytest.raises(LoopbotError, match=remedy):
        await rig.workspaces.self_test()
    assert rig.leftovers() == []


async def test_a_bubblewrap_without_overlays_works_on_copies(rig):
    real = shutil.which("bwrap")
    fake_bwrap(rig, f'[ "$1" = --help ] && {real} --help | grep -v overlay || exec {real} "$@"')
    for _ in range(2):
        async with rig.checkout(setup="touch made") as checkout:
            assert await output(checkout, "grep -c 'workspace overlay' /proc/mounts; rm made") == "0"


async def test_postgresql_is_a_ready_made_service(rig):
    if not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        pytest.skip("PostgreSQL is not installed")
    async with rig.checkout(services=["postgresql", "createdb shop"]) as checkout:
        await checkout.run("exit")
        assert await output(checkout, "psql -Atc 'select current_user' shop") == "postgres"


async def test_a_failing_service_is_explained(rig):
    with pytest.raises(LoopbotError, match=r"(?s)did not start.*status 2.*services.*port taken"):
        async with rig.checkout(services=["echo port $'\\x74'aken; (exit 2)"]):
            pass
    assert rig.leftovers() == []


async def test_a_killed_bot_leaves_no_process_and_tidy_takes_its_files(rig):
    sleep = unique_sleep()
    worker = await asyncio.create_subprocess_exec(sys.executable, "-c", WORKER, rig.folder, sleep, cwd=ROOT)
    try:
        await until(lambda: running(sleep))
        await rig.workspaces.tidy()
        assert rig.leftovers()
    finally:
        worker.kill()
        await worker.wait()
    await until(lambda: not running(sleep))
    await rig.workspaces.tidy()
    assert rig.leftovers() == []


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as a plain user")
async def test_it_works_as_a_plain_user(rig):
    os.chown(rig.folder, 65534, 65534)
    # The project and its Python may lie in root's private home, so the user gets a view in which they can be reached.
    view = ["bwrap", "--bind", "/proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--bind", rig.folder, "/tmp/own"]
    for path in ("/usr", "/etc", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix, ROOT):
        view += ["--dir", path, "--ro-bind-try", path, path]
    user = ["--chdir", ROOT, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    command = "mkdir -p shut/in; chmod 0 shut; pytest --version"
    worker = await asyncio.create_subprocess_exec(
        *view, *user, sys.executable, "-c", WORKER, "/tmp/own", command, stdout=-1, env={"PATH": os.defpath}
    )
    printed, _ = await worker.communicate()
    assert printed.decode().splitlines() == [f"pytest {pytest.__version__}", "left: []"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's sandboxes run as another user")
async def test_a_mount_that_only_root_can_read_is_explained(rig):
    (rig.folder / "closed").mkdir(mode=0o700)
    with pytest.raises(LoopbotError, match=r"cannot read the mount.*chmod"):
        await rig.environment(mounts=[rig.folder / "closed"])
