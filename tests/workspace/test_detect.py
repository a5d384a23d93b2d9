import json
import os
from pathlib import Path

import pytest

from bot.errors import LoopbotError
from bot.workspace.detect import detect_setup
from tests.workspace.rig import output

BUILD = '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"\n'
PACKAGE = json.dumps({"name": "shop", "dependencies": {"is-number": "7.0.0"}})
GROUPS = '[dependency-groups]\ndev = [{include-group = "lint"}]\nlint = ["ruff"]\ndocs = ["mkdocs"]\n'
POETRY = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3"\nsix = "^1"\n'


async def detected(rig, files, **settings):
    mirror = await rig.mirror(files, setup=None, **settings)
    return await detect_setup(rig.repo, mirror, rig.base, await mirror.files(rig.base))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app.py": ""}, "pip install pytest && make_importable"),
        ({"requirements.txt": "", "requirements-dev.txt": ""}, "-r requirements-dev.txt -r requirements.txt pytest"),
        ({"api/requirements.txt": "", "api/test_a.py": ""}, "(cd ./api && pip install -r requirements.txt pytest"),
        ({"api/requirements.txt": "", "api/test_a.py": "", "test_b.py": ""}, "(cd ./. && pip install pytest"),
        ({"requirements.txt": "six==1 --hash=sha256:0"}, "pip install -r requirements.txt && pip install pytest &&"),
        ({"setup.py": ""}, "-e '.[test,tests,testing,dev]' pytest"),
        ({"pyproject.toml": f"{BUILD}[project]\n{GROUPS}"}, "-e . ruff pytest"),
        ({"pyproject.toml": POETRY, "poetry.lock": '[[package]]\nname = "six"\nversion = "1.16"'}, "six==1.16"),
        ({"pyproject.toml": f"[project]\n{GROUPS}", "uv.lock": ""}, "--all-packages --group=dev"),
        ({"package.json": PACKAGE, "package-lock.json": "", "script.py": ""}, "(cd ./. && npm ci "),
        ({"package.json": '{"packageManager": "pnpm@9.1.0+sha1.0"}'}, "pnpm@9.1.0 && pnpm install"),
        ({"package.json": PACKAGE, "yarn.lock": ""}, "yarn install --frozen-lockfile"),
        ({"package.json": PACKAGE, "test_app.py": ""}, "make_importable && npm install"),
        ({"package.json": "{}"}, "true"),
    ],
)
async def test_the_setup_follows_from_the_files(rig, files, expected):
    assert expected in await detected(rig, files)


async def test_each_suites_folder_is_set_up(rig):
    suites = [{"command": "pytest", "folder": "api/"}, {"command": "vitest", "folder": "web"}]
    setup = await detected(
        rig, {"api/requirements.txt": "", "api/app.py": "", "web/package.json": PACKAGE}, test=suites
    )
    assert setup.startswith("(cd ./api && pip install -r requirements.txt pytest")
    assert "(cd ./web && npm install" in setup


async def test_a_broken_manifest_is_named(rig):
    with pytest.raises(LoopbotError, match=r"package\.json cannot be read"):
        await detected(rig, {"package.json": "{"})


async def test_a_python_project_installs_from_the_index(rig):
    rig.configure({**os.environ, "HOME": str(Path.home())})
    pyproject = BUILD + (
        '[project]\nname = "shop"\ndynamic = ["version"]\noptional-dependencies.test = ["six"]\n'
        '[tool.hatch]\nversion.source = "vcs"\nbuild.hooks.vcs.version-file = "src/shop/_version.py"\n'
    )
    files = {
        "pyproject.toml": pyproject,
        "src/shop/__init__.py": "from shop._version import version\nVALUE = 1\n",
        "tests/test_shop.py": "import shop, six\ndef test_value(): assert shop.VALUE == 2\n",
    }
    async with rig.checkout(files, setup=None) as checkout:
        assert "1 failed" in (await checkout.run("pytest -q")).output
        assert "1 passed" in await output(checkout, "sed -i s/1/2/ src/shop/__init__.py; pytest -q")
        assert (await checkout.snapshot()).patch.count(b"diff --git") == 1


async def test_a_node_project_installs_from_the_index(rig):
    rig.configure({**os.environ, "HOME": str(Path.home())})
    async with rig.checkout({"package.json": PACKAGE}, setup=None) as checkout:
        assert await output(checkout, "node -p \"require('is-number')(7)\"") == "true"
        assert (await checkout.snapshot()).patch == b""
