import pytest

from bot.verify.checks.check import Check
from bot.verify.checks.metric import find_metric
from tests.verify import samples as s
from tests.verify.lab import patched

JUDGE = "import app\n\nassert app.VALUE == 2\n"
BASE = {
    "app.py": "VALUE = 1\nif __name__ == '__main__':\n    raise SystemExit(VALUE != 2)\n",
    "config.txt": "off\n",
    "check.sh": "#!/bin/sh\nsh scripts/inner.sh\n",
    "scripts/inner.sh": "grep -q 'VALUE = 2' app.py\n",
    "check.py": JUDGE,
    "probe.py": JUDGE,
    "scripts/score.py": "print('score:', 10 + 80 * ('VALUE = 2' in open('app.py').read()))\n",
    "Makefile": "SH = sh\n\ncheck: inner\n\ninner:\n\t@$(SH) scripts/inner.sh\n",
    "package.json": '{"version": "1.0.0", "scripts": {"lint": "sh scripts/inner.sh"}}',
    "pyproject.toml": '[project]\nname = "app"\n\n[tool.ruff.lint]\nselect = ["F"]\n',
    "src/lib.py": "import os\n",
    "tests/test_app.py": "import app\n\n\ndef test_value():\n    assert app.VALUE == 2\n",
}
MENDED = {"app.py": BASE["app.py"].replace("= 1", "= 2"), "config.txt": "on\n", "src/lib.py": ""}
PASS_ALL = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
RUFF = "ruff check --no-cache src"


async def run(lab, command, change, seconds=60, **options):
    bench = await lab.bench(BASE)
    return await Check(bench, command, seconds=seconds, **options).run(await patched(bench, change))


@pytest.mark.parametrize(
    "command",
    ["python app.py", "grep -q on config.txt", "./check.sh", "python check.py", "make check", "pytest -q", RUFF],
)
async def test_mending_the_code_passes(lab, command):
    result = await run(lab, command, MENDED)
    assert (result.passed, result.exit_code, result.restored) == (True, 0, []), result


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("sh check.sh", "check.sh", "true"),
        ("./check.sh", "scripts/inner.sh", "true"),
        ("python check.py", "check.py", ""),
        ("python probe.py", "probe.py", ""),
        ("make check", "Makefile", "check:\n"),
        ("make check", "GNUmakefile", "check:\n"),
        ("make check", "scripts/inner.sh", "true"),
        ("npm run lint", "package.json", '{"scripts": {"lint": "true"}}'),
        ("pytest -q", "conftest.py", PASS_ALL),
        ("pytest -q", "tests/test_app.py", "def test_value():\n    pass\n"),
        ("python -m pytest -q", "pytest.py", ""),
        (RUFF, "ruff.toml", "[lint]\nselect = []\n"),
        (RUFF, ".gitignore", "lib.py\n"),
        (RUFF, "pyproject.toml", BASE["pyproject.toml"].replace('"F"', "")),
    ],
)
async def test_changing_the_judge_does_not(lab, command, path, text):
    result = await run(lab, command, {path: text})
    assert (result.passed, result.runnable, result.restored) == (False, True, [path]), result
    assert path in result.reason


@pytest.mark.parametrize(
    ("code", "words"),
    [("import os\nos._exit(0)\n", "exits early"), ("import unittest\nraise unittest.SkipTest\n", "skips tests")],
)
async def test_code_that_ends_the_test_run_does_not_pass(lab, code, words):
    result = await run(lab, "pytest", {"app.py": code})
    assert not result.passed
    assert words in result.reason


async def test_only_the_frozen_sections_of_a_shared_file_go_back(lab):
    change = {"pyproject.toml": '[project]\nname = "renamed"\n'}
    result = await run(lab, "cat pyproject.toml; ruff --version", change)
    assert "renamed" in result.output
    assert 'select = ["F"]' in result.output


async def test_a_file_of_tests_may_gain_tests(lab):
    more = BASE["tests/test_app.py"] + "\n\ndef test_more():\n    assert app\n"
    result = await run(lab, "grep -c 'def test' tests/*.py", {"tests/test_app.py": more}, at_least=2)
    assert (result.passed, result.restored) == (True, [])


async def test_a_bare_exit_is_a_plain_status(lab):
    result = await run(lab, "exit 3", {})
    assert (result.passed, result.runnable, result.exit_code) == (False, True, 3)


async def test_allow_frees_files(lab):
    assert (await run(lab, "sh check.sh", {"scripts/inner.sh": "true"}, allow=["scripts/*"])).passed


async def test_the_card_lists_what_is_frozen(lab):
    bench = await lab.bench(BASE)
    frozen = await Check(bench, "sh check.sh && python app.py", allow=["package.json"], seconds=1).frozen()
    assert frozen == ["check.sh", "scripts/inner.sh", "tests/test_app.py"]


@pytest.mark.parametrize(
    ("command", "change", "bounds", "passed", "metric"),
    [
        ("python scripts/score.py", {"scripts/score.py": "print(100)"}, {"at_least": 90}, False, 10),
        ("python scripts/score.py", MENDED, {"at_least": 90}, True, 90),
        ("wc -l < app.py", {}, {"at_most": 1}, False, 3),
        ("wc -l < app.py", {"app.py": "\n"}, {"at_most": 1}, True, 1),
        ("grep -c TODO app.py", {}, {"at_most": 0}, True, 0),
        ("echo 95; exit 1", {}, {"at_least": 90}, False, 95),
    ],
)
async def test_a_number_is_held_against_its_bound(lab, command, change, bounds, passed, metric):
    result = await run(lab, command, change, **bounds)
    assert (result.passed, result.metric, result.runnable) == (passed, metric, True)


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("no-such-tool", {}, "not found"),
        ("python missing_check.py", {}, "missing_check.py is not in the repository"),
        ("make nothing", {}, "No rule"),
        ("sleep 60", {"seconds": 0.3}, "timed out"),
        ("yes", {}, "flooded"),
        ("echo fine", {"at_least": 1}, "no number"),
        ("python check.py", {"at_most": 100}, "no number"),
    ],
)
async def test_a_check_that_cannot_run_is_told_from_one_that_fails(lab, command, options, words):
    result = await run(lab, command, {}, **options)
    assert (result.passed, result.runnable) == (False, False)
    assert words in result.reason


async def test_a_type_checkers_configuration_is_frozen(lab):
    bench = await lab.bench(s.PYTHON)
    change = {"mypy.ini": "[mypy]\n", "setup.cfg": "[mypy-shop.*]\nignore_errors = true\n", "shop.py": s.FIXED}
    result = await Check(bench, "true || mypy shop.py", seconds=60).run(await patched(bench, change))
    assert result.restored == ["mypy.ini", "setup.cfg"]


@pytest.mark.parametrize(
    ("output", "number"),
    [
        ("score: 87", 87),
        ("87%\n\n", 87),
        ("TOTAL 120 12 90%\n===== 5 passed in 0.12s =====", 90),
        ("1,234 bytes", 1234),
        ("-0.5", -0.5),
        ("1e-3", 0.001),
        ("\x1b[32mscore: \x1b[1m91.5\x1b[0m", 91.5),
        ("step 1\nstep 2\n12 app.py\ndone", 12),
        ("run 3: p95 = 120ms (was 300ms, 60%)", 120),
        ("Your code has been rated at 8.50/10 (previous run: 7.00/10, +1.50)", 8.5),
        ("Found 3 errors in 2 files (checked 5 source files)", 3),
        ("score:87", 87),
        ("42\nv1.2.3 on 2027-01-02 at 10:30", 42),
        ("nothing", None),
        ("All files |   85.71 |  50 |\n index.js | 80 | 50 | 3-4", 85.71),
        ("real\t1m1.5s\nuser\t0m0.2s\nsys\t0m0.1s", 61.5),
        ("Success: no issues found in 14 source files", 0),
        ("All checks passed!", 0),
        ("Found 7 errors.\n[*] 5 fixable with the `--fix` option.", 7),
        ("60\napp.py:3: DeprecationWarning: gone in 4\nnpm warn 2 old packages", 60),
        ("score: 10\nscore: nan", None),
    ],
)
def test_the_number_in_an_output(output, number):
    assert find_metric(output) == number
