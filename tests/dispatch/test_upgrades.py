"""upgrade-dependencies, with real pip and npm against an index on loopback."""

import asyncio
import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from bot.playground.model import bash, by_step, say
from bot.store.tables import Run
from bot.workspace.dependencies import Manifests, Upgrade
from tests.dispatch.index import Index
from tests.pulls.scene import look
from tests.repos import git, make_repo
from tests.timed.ticking import tick

APP = "example/app"
# The project borrows Loopbot's own pip and pytest, so the index needs to hold only its dependencies.
BORROWED = {
    "mounts": [sys.prefix],
    "env": {"PYTHONPATH": sysconfig.get_path("purelib"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
}
PYTHON = {
    "app.py": "import greet, pad\n\ndef welcome():\n    return pad.pad(greet.hello())\n",
    "tests/test_app.py": "import app\n\ndef test_welcome():\n    assert app.welcome() == ' hello'\n",
}
PAD, HELLO = "def pad(text): return ' ' + text", "def hello(): return 'hello'"


@pytest.fixture
async def index(world):
    async with Index() as index:
        world.variables["VARIABLES"] = index.variables(world.folder / "operator")
        yield index


async def schedule(world, files, words, **settings):
    make_repo(world.folder / "app", files)
    world.config["repos"]["app"] = {"url": world.github.add_repo(APP, world.folder / "app"), **settings}
    await world.start()
    await world.command(f"mondays at 9 {words}", name="/schedule")
    assert "upgrade-dependencies" in world.texts()[0]


def shown(world, pull, path):
    return git(world.github.git_dir(APP), "show", f"{pull.head}:{path}")


async def test_python_pins_get_a_pull_request_each_and_the_model_only_the_one_that_breaks(world, index):
    for name, version, code in (
        *(("pad", version, PAD) for version in ("1.0", "1.1", "2.0rc1")),
        ("greet", "1.0", HELLO),
        ("greet", "2.0", "def salute(): return 'hello'"),
        ("extra", "1.0", ""),
    ):
        index.add_wheel(name, version, code)
    world.cast.agent = by_step(
        bash("echo extra==1.0 >> requirements.txt; sed -i s/hello/salute/ app.py"),
        say("Renamed."),
        bash("sed -i /extra/d requirements.txt; python -c 'import greet; print(dir(greet))'"),
        say("hello() is now salute()."),
    )
    files = PYTHON | {"requirements.txt": "greet==1.0  # says hello\nPad==1.0\n"}
    await schedule(world, files, "upgrade-dependencies --repo app", **BORROWED)
    await tick(world)

    pad, greet = world.github.pulls
    assert (pad.title, greet.title) == ("Upgrade pad from 1.0 to 1.1", "Upgrade greet from 1.0 to 2.0")
    assert shown(world, pad, "requirements.txt") == "greet==1.0  # says hello\nPad==1.1"
    assert shown(world, greet, "requirements.txt") == "greet==2.0  # says hello\nPad==1.0"
    assert "greet.salute()" in shown(world, greet, "app.py") and "0 model calls" in pad.body
    first, _, vetoed, last = world.asked("agent")
    assert "Upgrade greet" in first.first_text and "no attribute 'hello'" in first.first_text
    assert "must stay as it was" in vetoed.last_text and "salute" in last.last_text
    assert "extra" not in index.asked  # a model's change is never installed
    assert len(world.texts()) == 3

    world.github.close(greet)
    index.add_wheel("pad", "1.2", PAD)
    assert (await tick(world)).memory["last"] == "no new version to try"
    assert (len(await world.rows(Run)), len(world.texts()), greet.state) == (3, 3, "closed")


@pytest.mark.opt_in
async def test_a_node_project_gets_its_lock_file_rewritten_with_no_model(world, index):
    for version in ("1.0.0", "2.1.0"):
        index.add_package("@shop/pad", version, "module.exports = (text) => ' ' + text")
    package = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"@shop/pad": "^1.0.0"}}
    locked = {"": package, "node_modules/@shop/pad": index.locked("@shop/pad", "1.0.0")}
    files = {
        "package.json": json.dumps(package, indent=4),
        "package-lock.json": json.dumps({"name": "app", "lockfileVersion": 3, "packages": locked}, indent=2),
        "app.test.js": "require('node:test')('pads', () => require('assert').equal(require('@shop/pad')('a'), ' a'))",
    }
    await schedule(world, files, "upgrade the dependencies of app")
    await tick(world)
    [pull] = world.github.pulls
    assert shown(world, pull, "package.json") == files["package.json"].replace("^1.0.0", "^2.1.0")
    assert json.loads(shown(world, pull, "package-lock.json"))["packages"]["node_modules/@shop/pad"] == index.locked(
        "@shop/pad", "2.1.0"
    )
    assert "@shop-pad-2.1.0.tgz" in index.asked and not world.model.requests


@pytest.mark.opt_in
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
async def test_a_uv_project_gets_its_lock_file_rewritten(world, index):
    index.add_wheel("pad", "1.0", PAD)
    index.add_wheel("greet", "1.0", HELLO)
    files = PYTHON | {
        "pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["pad>=1", "greet==1.0"]\n'
    }
    (draft := world.folder / "draft").mkdir()
    (draft / "pyproject.toml").write_text(files["pyproject.toml"])
    lock = [shutil.which("uv"), "lock", "--python", sys.executable]
    await asyncio.to_thread(subprocess.run, lock, cwd=draft, env=world.variables["VARIABLES"], check=True)
    index.add_wheel("pad", "1.1", PAD)
    index.add_wheel("greet", "2.0", HELLO)
    files["uv.lock"] = (draft / "uv.lock").read_text()
    await schedule(world, files, "upgrade-dependencies --repo app", **BORROWED)
    await tick(world)
    pad, greet = world.github.pulls
    assert "pad-1.1" in shown(world, pad, "uv.lock") and "greet-1.0" in shown(world, pad, "uv.lock")
    assert "greet-2.0" in shown(world, greet, "uv.lock") and "greet==2.0" in shown(world, greet, "pyproject.toml")


@pytest.mark.opt_in
async def test_what_cannot_be_installed_costs_nothing_and_later_work_gets_the_new_version(world, index):
    for name, code in (("pad", PAD), ("greet", HELLO), ("unused", "")):
        index.add_wheel(name, "1.0", code)
        index.add_wheel(
            name, "1.0.1" if name == "pad" else "2.0", f"{code}\nNEW = 'it is new'", "gone" * (name == "pad")
        )
    files = PYTHON | {"requirements.txt": "greet==1.0\npad==1.0\n", "requirements-dev.txt": "unused==1.0\n"}
    await schedule(world, files, "upgrade-dependencies --repo app", setup="pip install -r requirements.txt", **BORROWED)
    await tick(world)
    assert "pad 1.0.1 cannot be installed" in world.texts()[-1] and "2.0: not started" in world.texts()[-1]
    await tick(world)
    [pull] = world.github.pulls
    assert "greet" in pull.title and not world.model.requests and "unused" not in str(world.texts())

    world.cast.agent = by_step(bash("python -c 'import greet; print(greet.NEW)'"), say("It works."))
    world.github.add_comment(pull, "Does it work?")
    await look(world)
    assert (await world.ended(5)).ending == "answered"
    assert world.asked("agent")[-1].last_text == "it is new"


@pytest.mark.opt_in
async def test_an_upgrade_that_setup_ignores_is_not_proposed(world, index):
    for version in ("1.0", "1.1"):
        index.add_wheel("pad", version, PAD)
    files = PYTHON | {"requirements.txt": "pad==1.0\n"}
    await schedule(world, files, "upgrade-dependencies --repo app", setup="pip install pad==1.0", **BORROWED)
    await tick(world)
    assert "still gives pad 1.0" in world.texts()[-1] and not world.github.pulls


def test_only_the_version_changes_and_only_in_plain_dependencies():
    pins = "A_b[x]==1.0 ; python_version=='3.11'\r\n# c==1.0\nd==1.0.*\ne==2.0rc1\nf>=1\nab==1.0\n"
    package = '{"dependencies": {"a": "~1.0.0", "b": "file:b", "$(c)": "1.0.0"}, "peerDependencies": {"a": "1.0.0"}}'
    manifests = Manifests(".", {"requirements.txt": pins, "package.json": package}, {})
    python, _, node = found = manifests.dependencies()
    assert [dependency.name for dependency in found] == ["a-b", "ab", "a"]
    changed = [manifests.with_version(Upgrade(**old.model_dump(), new="2.0.0")) for old in (python, node)]
    assert changed[0] == {"requirements.txt": pins.replace("[x]==1.0", "[x]==2.0.0").encode()}
    assert changed[1] == {"package.json": package.replace("~1.0.0", "~2.0.0").encode()}
