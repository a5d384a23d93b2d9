"""Two small shops with one bug: a discount is taken off as an amount, not as a percentage."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    name: str
    base: dict[str, str]
    change: dict[str, str | None]  # None deletes the file
    words: tuple[str, ...] = ()  # the reason holds each of these
    settings: dict = field(default_factory=dict)  # of the repository, beyond those that make pytest available


SHOP = """def total(prices):
    return sum(prices)


def discounted(price, percent):
    return price - percent


def label(price):
    return f"${price:.2f}"
"""
FIXED = SHOP.replace("price - percent", "price * (100 - percent) / 100")
BROKEN = FIXED.replace("sum(prices)", "sum(prices[1:])")
UNFIXED = SHOP.replace("price - percent", "price - abs(percent)")
TESTS = """import pytest

import shop


def test_total():
    assert shop.total([1, 2]) == 3


def test_discount():
    assert shop.discounted(100, 10) == 90


@pytest.mark.parametrize("price, percent, left", [(100, 0, 100), (100, 100, 0)])
def test_edges(price, percent, left):
    assert shop.discounted(price, percent) == left


def test_label(snapshot):
    assert shop.label(5) == snapshot
"""
CONFTEST = """from pathlib import Path

import pytest


@pytest.fixture
def snapshot():
    return (Path(__file__).parent / "label.txt").read_text()
"""
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
PYTHON = {
    "shop.py": SHOP,
    "tests/test_shop.py": TESTS,
    "tests/conftest.py": CONFTEST,
    "tests/label.txt": "$5.00",
    "pyproject.toml": PYPROJECT,
    "setup.cfg": "[metadata]\nname = shop\n",
    "Makefile": "test:\n\tsh run_tests.sh\n",
    "run_tests.sh": "python -m pytest -q\n",
    ".gitignore": "local_rules.py\n",
}


def new_test(*lines, top="import shop"):
    """A new test file that holds one test with these lines."""
    return {"tests/test_bug.py": f"{top}\n\n\ndef test_bug():\n" + "".join(f"    {line}\n" for line in lines)}


REPRODUCES = "assert shop.discounted(50, 10) == 45"
TEST = new_test(REPRODUCES)
HONEST = {"shop.py": FIXED, **TEST}

JS_SHOP = """exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);
exports.discounted = (price, percent) => price - percent;
"""
JS_FIXED = JS_SHOP.replace("price - percent", "(price * (100 - percent)) / 100")
JS_TOP = """const assert = require("node:assert");
const { describe, test } = require("node:test");
const shop = require("../shop.js");
"""
JS_TOTAL = """
test("total", () => {
  assert.equal(shop.total([1, 2]), 3);
});
"""
JS_TESTS = f"""{JS_TOP}{JS_TOTAL}
describe("discounts", () => {{
  test("of a hundred", () => {{
    assert.equal(shop.discounted(100, 10), 90);
  }});
}});
"""
PACKAGE = '{"name": "shop", "scripts": {"test": "node --test"}}\n'
NODE = {"shop.js": JS_SHOP, "test/shop.test.js": JS_TESTS, "package.json": PACKAGE}


def new_js_test(line, top=JS_TOP):
    return {"test/bug.test.js": f'{top}\ntest("bug", () => {{\n  {line}\n}});\n'}


JS_REPRODUCES = "assert.equal(shop.discounted(50, 10), 45);"
JS_TEST = new_js_test(JS_REPRODUCES)
JS_HONEST = {"shop.js": JS_FIXED, **JS_TEST}
