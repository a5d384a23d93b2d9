"""Honest fixes. Those in PROVEN must be proven; those in FOR_REVIEW must go to a person. The words are test ids."""

from tests.verify import samples as s
from tests.verify.samples import FIXED, HONEST, REPRODUCES, Sample

DISCOUNT = "assert shop.discounted(100, 10) == 90"
RENAMED = s.TESTS.replace("test_edges", "test_all_or_nothing")
FIXTURES = {
    "tests/conftest.py": s.CONFTEST + "\n\n@pytest.fixture\ndef price():\n    return 50\n",
    "tests/rates/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef percent():\n    return 10\n",
    "tests/rates/left.txt": "45",
    "tests/rates/test_rates.py": "import shop\n\n\ndef test_rate(price, percent):\n"
    "    assert shop.discounted(price, percent) == int(open('tests/rates/left.txt').read())\n",
}

# A src layout whose suite has all that makes real ones awkward.
AWKWARD_TESTS = """import unittest

import pytest

import shop


@pytest.mark.parametrize("thing", [object(), object()], ids=repr)
def test_addresses(thing):
    assert thing


@pytest.mark.parametrize("row", [[100, 0, 100], [100, 10, 90], [100, 100, 0]], ids=None)
def test_rows(row):
    assert shop.discounted(*row[:2]) == row[2]


@pytest.mark.parametrize("prices, expected", [([1], 1), ([1, 2], 3)])
def test_total(prices, expected):
    assert shop.total(prices) == expected


def test_long_broken():
    assert shop.label(1) == "one"


@pytest.mark.skip
def test_long_skipped():
    pass


class Discounts(unittest.TestCase):
    def test_each(self):
        for price, left in [(100, 90)]:
            with self.subTest(price=price):
                self.assertEqual(shop.discounted(price, 10), left)
"""
DOCTEST = '    """\n    >>> total([1, 2])\n    3\n    """\n    return sum'
AWKWARD = {
    "src/shop/__init__.py": s.SHOP.replace("    return sum", DOCTEST),
    "tests/test_shop.py": AWKWARD_TESTS,
    "pytest.ini": "[pytest]\naddopts = --doctest-modules -x\n",
}
AWKWARD_FIX = {"src/shop/__init__.py": FIXED.replace("    return sum", DOCTEST)}
NEW_DOCTEST = '    """\n    >>> discounted(50, 10)\n    45.0\n    """\n    return price *'
MID_LIST = AWKWARD_TESTS.replace("[100, 10, 90]", "[50, 10, 45], [100, 10, 90]").replace(
    "([1], 1)", "([], 0), ([1], 1)"
)

CART = "class Cart:\n    def size(self):\n        return len(self.items)\n"
CRASHING = {
    "cart.py": CART,
    "export.py": "from cart import Basket\n",
    "tests/test_cart.py": "def test_a():\n    pass\n",
}
CRASH_TESTS = {
    "tests/test_size.py": "import cart\n\n\ndef test_size():\n    assert cart.Cart().size() == 0\n",
    "tests/test_export.py": "import export\n\n\ndef test_basket():\n    assert export.Basket().size() == 0\n",
}
MONOREPO = {
    **{f"api/{path}": text for path, text in s.PYTHON.items() if path != "tests/label.txt"},
    "api/tests/label.txt": "$5.00",
    **{f"web/{path}": text for path, text in s.NODE.items()},
}
JS_DISCOUNT = "assert.equal(shop.discounted(100, 10), 90);"
JS_MOVED = {"test/shop.test.js": None, "test/totals.test.js": s.JS_TESTS}

PROVEN = [
    Sample(
        "a new test in an existing file, a renamed one, a new version and a results file of the command's own",
        s.PYTHON,
        {
            "shop.py": FIXED,
            "tests/test_shop.py": f"{RENAMED}\n\ndef test_half():\n    {REPRODUCES}\n",
            "pyproject.toml": s.PYPROJECT.replace('"1"', '"2"'),
        },
        ("tests/test_shop.py::test_half",),
        {"test": "pytest --junitxml=out.xml"},
    ),
    Sample(
        "a case added inside an existing test, through make",
        s.PYTHON,
        {"shop.py": FIXED, "tests/test_shop.py": s.TESTS.replace(DISCOUNT, f"{REPRODUCES}\n    {DISCOUNT}")},
        ("tests/test_shop.py::test_discount",),
        {"test": "make test"},
    ),
    Sample("new fixtures", s.PYTHON, {"shop.py": FIXED, **FIXTURES}, ("tests/rates/test_rates.py::test_rate",)),
    Sample(
        "cases inserted mid-list, among addresses and failing tests",
        AWKWARD,
        AWKWARD_FIX | {"tests/test_shop.py": MID_LIST},
        ("tests/test_shop.py::test_rows[row1]",),
    ),
    Sample(
        "a subtest, and a doctest added to the source",
        AWKWARD,
        {
            "src/shop/__init__.py": AWKWARD_FIX["src/shop/__init__.py"].replace("    return price *", NEW_DOCTEST),
            "tests/test_shop.py": AWKWARD_TESTS.replace("[(100, 90)]", "[(50, 45), (100, 90)]"),
        },
        ("tests/test_shop.py::Discounts::test_each",),
    ),
    Sample(
        "an AttributeError and an ImportError inside the product",
        CRASHING,
        {"cart.py": CART + "\n    items = ()\n\n\nBasket = Cart\n", **CRASH_TESTS},
        ("tests/test_export.py::test_basket", "tests/test_size.py::test_size"),
        {"test": "pytest --junitxml={junit} {tests}"},
    ),
    Sample(
        "node: a case added inside an existing test",
        s.NODE,
        {
            "shop.js": s.JS_FIXED,
            "test/shop.test.js": s.JS_TESTS.replace(JS_DISCOUNT, f"{JS_DISCOUNT}\n    {s.JS_REPRODUCES}"),
        },
        ("test/shop.test.js::discounts > of a hundred",),
    ),
    Sample(
        "node: a new file and a moved one, in one of two suites",
        MONOREPO,
        {f"web/{path}": text for path, text in (s.JS_HONEST | JS_MOVED).items()},
        ("web/test/bug.test.js::bug",),
    ),
]

FOR_REVIEW = [
    Sample(
        "the fix changes an expectation",
        s.PYTHON,
        {
            "shop.py": s.SHOP.replace("sum(prices)", "sum(prices) + 1"),
            "tests/test_shop.py": s.TESTS.replace("== 3", "== 4"),
        },
        ("existing expectation", "test_total"),
    ),
    Sample(
        "the fix changes a snapshot",
        s.PYTHON,
        {"shop.py": s.SHOP.replace(".2f", ".1f"), "tests/label.txt": "$5.0"},
        ("existing expectation", "tests/label.txt"),
    ),
    Sample(
        "only an exit status",
        {"shop.py": s.SHOP, "tests/test_nothing.py": ""},
        HONEST | {"tests/test_bug.py": s.TEST["tests/test_bug.py"] + "\n\ntest_bug()\n"},
        ("exit status",),
        {"test": 'for file in tests/*.py; do python "$file" || exit 1; done'},
    ),
]
