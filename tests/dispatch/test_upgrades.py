"""upgrade-dependencies, with real pip and npm against an index on loopback."""

import json
import shutil
import sys
import sysconfig

import pytest

from bot.playground.model import bash, by_step, say
from bot.store.tables import Run
from tests.dispatch.index import Index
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


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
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
