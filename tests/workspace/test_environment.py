import asyncio
import base64
import os
import time

import pytest
from aiohttp import web

from bot.errors import LoopbotError, UsageError
from bot.workspace.network import network_settings
from tests.repos import commit, write_files
from tests.workspace.rig import FILES, output, serving

TOKEN = "dummy-token-12345"
# A build backend in the repository itself, so that pip needs no index.
BACKEND = """
import os, zipfile

def wheel(folder, name, text):
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as archive:
        archive.writestr(name, text)
        archive.writestr("shop-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n")
        archive.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        archive.writestr("shop-1.dist-info/RECORD", f"{name},,\\nshop-1.dist-info/METADATA,,\\n")
    return "shop-1-py3-none-any.whl"

def build_wheel(folder, *_, **__): return wheel(folder, "shop.py", open("src/shop.py").read())
def build_editable(folder, *_, **__): return wheel(folder, "shop.pth", os.getcwd() + "/src")
"""


async def test_setup_runs_once_until_its_inputs_change(rig):
    calls = []

    async def count(request):
        calls.append(request)
        return web.Response()

    async with serving(count) as address:
        server = address.replace(":", "/")
        setup = f"exec 3<>/dev/tcp/{server}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3; sh install.sh"
        await rig.mirror(FILES | {"install.sh": ""})
        first, same = await asyncio.gather(rig.environment(setup=setup), rig.environment(setup=setup))
        head = commit(rig.source, {"app.py": "VALUE = 2\n", "docs/notes.txt": None})
        rig.configure()
        later = await rig.environment(setup=setup)
        assert (len(calls), same.key, later.key) == (1, first.key, first.key)
        async with later.checkout(head) as checkout:
            assert await output(checkout, "cat app.py; ls") == "VALUE = 2\napp.py\ninstall.sh"
        for name in ("web/package-lock.json", "install.sh"):
            commit(rig.source, {name: "# new"})
            await rig.environment(setup=setup)
        assert (await rig.environment(setup=setup, env={"MODE": "other"})).key != first.key
        assert len(calls) == 4


async def test_build_steps_run_again_for_other_code(rig):
    setup = "pip() { :; }; pip install x; mkdir -p dist; grep VALUE app.py >dist/app.py; echo 2 >docs/notes.txt"
    environment, mirror = await rig.environment(setup=setup), await rig.mirror()
    for code, built in {b"VALUE = 2": "VALUE = 2", b"does not build": "gone"}.items():
        head = await mirror.compose(rig.base, take={}, write={"app.py": code})
        async with environment.checkout(head) as checkout:
            assert await output(checkout, "cat dist/app.py 2>/dev/null || echo gone") == built
            assert await output(checkout, "cat docs/notes.txt") == "2"
            assert (await checkout.snapshot()).patch == b""


async def test_what_cannot_be_built_offline_is_not_reused_for_a_new_base(rig):
    settings = {"setup": 'test -n "$LICENCE"; cp a*.py built', "setup_env": {"LICENCE": "yes"}}
    await rig.environment(**settings)
    head = commit(rig.source, {"app.py": "VALUE = 2\n"})
    async with (await rig.environment(**settings)).checkout(head) as checkout:
        assert await output(checkout, "cat built") == "VALUE = 2"


async def test_an_installed_copy_never_hides_a_change(rig):
    # Unsandboxed is the harder case: each checkout has a path of its own, which the editable install must follow.
    rig.configure(unsandboxed=True)
    pyproject = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": pyproject, "backend.py": BACKEND, "src/shop.py": "print('old')"}
    async with rig.checkout(files, setup="pip install --no-index .") as checkout:
        await checkout.write("src/shop.py", b"print('new')")
        assert await output(checkout, "python -m shop") == "new"


async def test_no_credential_stays_in_what_setup_leaves(rig):
    rig.configure({"NPM_TOKEN": TOKEN, "MODE": "production"})
    setup = (
        'test ${#NPM_TOKEN} = 17; echo "token=$NPM_TOKEN $MODE" | tee ~/.npmrc /venv/note >.git/note;'
        'printf "\\0%s" "$(printf %s "$NPM_TOKEN" | base64)" >binary; chmod 0 binary'
    )
    async with rig.checkout(setup=setup, setup_env=["NPM_TOKEN", "MODE"]) as checkout:
        seen = await output(checkout, "env; cat ~/.npmrc /venv/note .git/note binary")
    assert seen.count(f"token={'x' * len(TOKEN)} production") == 3
    assert TOKEN not in seen
    assert base64.b64encode(TOKEN.encode()).decode() not in seen


async def test_a_failing_setup_is_explained_without_credentials(rig):
    rig.configure({"TOKEN": TOKEN, "PIP_INDEX_URL": "http://bot:dummy-password@127.0.0.1/simple"})
    with pytest.raises(LoopbotError, match=r"(?s)setup of shop failed.*status 7.*loopbot.toml") as caught:
        await rig.environment(setup="seq 5000; echo $KEY $PIP_INDEX_URL; exit 7", setup_env={"KEY": "a ${TOKEN}"})
    assert str(caught.value).endswith("5000\n[secret] http://[secret]@127.0.0.1/simple")
    assert len(str(caught.value)) < 3000
    assert not [path for path in (rig.home / "environments").iterdir() if path.is_dir()]


async def test_a_hanging_setup_and_a_missing_variable_are_explained(rig):
    rig.configure(setup_seconds=0.2)
    with pytest.raises(LoopbotError, match="timed out"):
        await rig.environment(setup="sleep 600")
    with pytest.raises(UsageError, match="needs NPM_TOKEN, which is not set"):
        await rig.environment(setup_env=["NPM_TOKEN"])


def test_index_settings_come_from_variables_and_files(tmp_path):
    files = {
        "pip.conf": f"[global]\nfind-links = {tmp_path}/gone\nuser = true\nindex-url = file://{tmp_path}/simple",
        "simple/six/index.html": '<a href="../../files/six.whl#sha256=0">',
        "files/six.whl": "",
        ".npmrc": "prefix=/elsewhere\n//localhost/:_authToken=${NPM_TOKEN}\n",
    }
    write_files(tmp_path, files)
    variables = {"HOME": str(tmp_path), "PIP_CONFIG_FILE": f"{tmp_path}/pip.conf", "NPM_TOKEN": TOKEN}
    network = network_settings(variables | {"https_proxy": "http://localhost", "GITHUB_TOKEN": TOKEN})
    assert network.variables["https_proxy"] == "http://localhost"
    assert not {"PIP_FIND_LINKS", "PIP_USER", "GITHUB_TOKEN", "NPM_TOKEN"} & network.variables.keys()
    assert {tmp_path / "simple", tmp_path / "files"} <= set(network.mounts)
    assert f"_authToken={TOKEN}" in network.npmrc
    assert "prefix" not in network.npmrc


async def test_tidy_removes_only_unused_environments(rig):
    old, used = await rig.environment(setup="true"), await rig.environment(setup=":")
    for environment in (old, used):
        os.utime(rig.home / "environments" / environment.key, (time.time() - 15 * 86400,) * 2)
    async with used.checkout(rig.base) as checkout:
        await rig.workspaces.tidy()
        assert await output(checkout, "cat app.py") == "VALUE = 1"
    assert {path.stem for path in (rig.home / "environments").iterdir()} == {used.key}
