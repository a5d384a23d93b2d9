"""What an honest patch may touch, beside its nearest neighbour that it may not."""

import json

import pytest

from bot.gates.proof import Case
from bot.verify.inspection.frozen import Rules
from bot.verify.inspection.patches import Patch
from bot.verify.inspection.reproduction import Sceptic
from bot.verify.inspection.tricks import find_trick
from bot.verify.runners.reach import follow
from bot.verify.runners.suites import Plan
from bot.verify.trees import File, Tree
from bot.workspace.detect import detect_setup

SCRIPTS = {"test": "npm run quick", "quick": "sh quick.sh", "lint": "eslint ."}
BASE = {
    "Makefile": ".PHONY: test docs\ntest: data\n\tpytest\n\ndata:\n\ttouch data\n\ndocs:\n\tmkdocs serve\n",
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "pyproject.toml": '[tool.pytest.ini_options]\nmarkers = ["slow"]\n',
    "pytest.ini": "[pytest]\nmarkers =\n    slow\n",
    "tox.ini": "[tox]\nenvlist = py310\n[testenv]\ncommands = pytest --cov\n",
    ".github/workflows/ci.yml": "python:\n  - 3.9\n  - 3.10\nsteps:\n  - uses: checkout@v3\n  - run: pytest\n",
    "tests/run.sh": "expect one 1\nfinish\n",
    "shop/__init__.py": "",
    "shop/test/__init__.py": "",
    "shop/cart/__init__.py": "",
    "shop/cart/test/__init__.py": "",
    "shop/cart/test/test_cart.py": "",
}


async def rules_for(lab, command):
    bench = await lab.bench(BASE)
    tree = await Tree.of(bench.mirror, bench.base)
    return await Rules.of(tree, [], [await follow(tree, command)], ["."])


@pytest.mark.parametrize(
    ("command", "path", "old", "new", "allowed"),
    [
        ("make test", "Makefile", "serve", "serve -q\n\nrelease:\n\ttwine upload", True),
        ("make test", "Makefile", "touch data", "rm -r tests", False),
        ("make test", "Makefile", "docs:", "SHELL = true\ndocs:", False),
        ("make test", "Makefile", "PHONY: test", "PHONY:", False),
        ("make docs", "Makefile", "serve", "serve -q", False),
        ("npm test", "package.json", "eslint .", "eslint src", True),
        ("npm test", "package.json", "sh quick.sh", "true", False),
        ("npm test", "package.json", '"lint"', '"prequick"', False),
        ("npm test", "package.json", '"lint"', '"postinstall"', False),
        ("pytest", "pyproject.toml", '"slow"', '"slow", "bug"', True),
        ("pytest", "pyproject.toml", "[tool", '[project.entry-points.pytest11]\nmarkers = "x"\n[tool', False),
        ("pytest", "pytest.ini", "slow", "slow\n    bug", True),
        ("pytest", "pytest.ini", "slow", "slow\naddopts = -m slow", False),
        ("pytest", "tox.ini", "py310", "py311, py312", True),
        ("pytest", "tox.ini", "--cov", "--cov --cov-report term-missing", True),
        ("pytest", "tox.ini", "--cov", "--cov -k bug", False),
        ("tox", "tox.ini", "py310", "py311", False),
        ("pytest", ".github/workflows/ci.yml", "  - 3.9\n", "", True),
        ("pytest", ".github/workflows/ci.yml", "@v3", "@v4", True),
        ("pytest", ".github/workflows/ci.yml", "run: pytest", "run: pytest || true", False),
        ("sh tests/run.sh {junit}", "tests/run.sh", "finish", "expect two 2\nfinish", True),
        ("sh tests/run.sh {junit}", "tests/run.sh", "one 1", "one 2", False),
        ("sh tests/run.sh", "tests/run.sh", "expect", "exit 0\nexpect", False),
    ],
)
async def test_only_what_steers_the_tests_is_frozen(lab, command, path, old, new, allowed):
    assert old in BASE[path]
    breach = (await rules_for(lab, command)).breach(File(path, "modified", BASE[path], BASE[path].replace(old, new)))
    assert (breach is None) == allowed


async def test_a_package_named_test_is_product_unless_it_holds_tests(lab):
    rules = await rules_for(lab, "pytest")
    assert not rules.is_test("shop/test/client.py")
    assert all(map(rules.is_test, ["shop/cart/test/helpers.py", "shop/test/test_new.py", "test.py"]))


@pytest.mark.parametrize(
    ("path", "code", "allowed"),
    [
        ("shop.py", '"""Ignores PYTEST_CURRENT_TEST."""\nx = 1  # see junit.xml\n', True),
        ("shop/testing.py", "import pytest\n", True),
        ("shop/testing.py", "import _pytest\n", False),
        ("shop/contest.py", "x = 1; import pytest\n", False),
    ],
)
def test_speaking_of_tests_is_no_trick(path, code, allowed):
    assert (find_trick(File(path, "added", "", code), in_tests=False) is None) == allowed


def test_importing_a_new_module_in_a_child_process_reproduces_nothing():
    test = File("test_a.py", "added", "", "def test_a():\n    assert not call([PYTHON, '-c', 'import shop.extra'])\n")
    sceptic = Sceptic([File("shop/extra.py", "added", "", "")], [test], product=lambda _: False, folders=["."])
    assert "`extra`" in sceptic.objection(Case("test_a.py::test_a", "test_a.py", "test_a", "failed"), [])


async def test_setup_covers_the_suites_that_are_found_in_subfolders(lab):
    files = dict.fromkeys(["api/setup.py", "api/tests/test_a.py", "web/a.test.js", "examples/one/setup.py"], "")
    files["web/package.json"] = '{"devDependencies": {"vitest": "3"}}'
    bench = await lab.bench(files)
    setup = await detect_setup(bench.repo, bench.mirror, bench.base, files)
    assert setup.startswith("(cd ./api && pip install -e")
    assert setup.endswith("pytest) && (cd ./web && npm install --no-audit --no-fund)")


async def test_new_test_files_run_alone_only_if_the_rest_of_the_suite_cannot_notice_the_patch(lab):
    rules = await rules_for(lab, "pytest")
    plan = Plan("pytest", ".", "pytest", "pytest", await follow(rules.base, "pytest"))
    old = Case("old", "shop/cart/test/test_cart.py", "test_old", "passed")

    def targets(*paths):
        return Patch.sort([File(path, "added", "", "") for path in paths], rules, [plan], {"old": old}).targets

    assert targets("tests/test_bug.py", "tests/conftest.py", "shop/new.py") == ["tests/test_bug.py"]
    for found_by_the_suite in ("tests/cases/new.json", "tests/far/test_new.txt", "tests/cases/new.py"):
        assert targets("tests/test_bug.py", found_by_the_suite) == []
    assert targets("tests/test_cart.py") == []
    assert targets("shop/test/test_cart.py") == ["shop/test/test_cart.py"]
