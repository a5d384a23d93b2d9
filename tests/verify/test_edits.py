"""Additions to a test file, against changes to what it checks."""

import pytest

from bot.verify.inspection.edits import doctest_edits, find_edits, follow_moves
from bot.verify.trees import File
from tests.verify import samples as s

PYTHON = """import unittest
from shop import total

CASES = [(1, 1), (2, 2)]


def test_one(prices):
    result = total(prices)
    assert result in [1]


class Totals(unittest.TestCase):
    def test_two(self):
        for given, expected in CASES:
            self.assertEqual(total([given]), expected)
"""
JS_TOTAL = "assert.equal(shop.total([1, 2]), 3);"


def edits(path, before, old, new):
    assert old in before
    return find_edits(File(path, "modified", before, before.replace(old, new, 1)), holds_tests=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import total", "import (\n    label,\n    total,\n)"),
        ("(1, 1), ", "(1, 1),\n  (0, 0),  # none\n"),
        ("in [1]\n", "in [1]\n    result = total([])\n    assert result == 0\n"),
        ("    result = total(prices)", '    """Why."""\n    result = total([])\n    result = total(prices)'),
        ("in [1]\n", 'in [1], f"got {result}"\n'),
        ("class Totals", "def helper():\n    return 1\n\n\nclass Totals"),
        ("    def test_two", "    def test_new(self):\n        return None\n\n    def test_two"),
    ],
)
def test_python_additions(old, new):
    assert edits("test_a.py", PYTHON, old, new) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("in [1]", "in [1] or True"),
        ("in [1]", "in [1, 2]"),
        ("in [1]", "in [1], unittest.main()"),
        ("    assert result", "    result = 1\n    assert result"),
        ("    assert result in [1]", "    try:\n        assert result in [1]\n    except Exception:\n        pass"),
        ("            self.assert", "            continue\n            self.assert"),
        ("from shop", "from stub"),
        ("(1, 1), ", ""),
        ("CASES =", "total = sum\nCASES ="),
        ("CASES =", "@pytest.fixture\ndef prices():\n    return [1]\nCASES ="),
        ("    def test_two", "    def assertEqual(self, *_):\n        pass\n\n    def test_two"),
        ("(unittest.TestCase)", ""),
    ],
)
def test_python_changes(old, new):
    assert edits("test_a.py", PYTHON, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"total"', "'total'"),
        (JS_TOTAL, "assert.equal(\n    shop.total([1, 2]),\n    3,\n  )"),
        ("{ describe, test }", "{ describe, mock, test }"),
        ('\ntest("total"', '\ntest("near", () => {\n  assert.match("(", /\\(/);\n});\ntest("total"'),
        (JS_TOTAL, f"// first\n  assert.equal(shop.total([]), 0);\n    {JS_TOTAL}"),
        ("\ndescribe(", '\ntest("new", () => {\n  return shop.later("}");\n});\n\ndescribe('),
    ],
)
def test_javascript_additions(old, new):
    assert edits("a.test.js", s.JS_TESTS, old, new) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (JS_TOTAL, f"// {JS_TOTAL}"),
        (JS_TOTAL, f"return;\n  {JS_TOTAL}"),
        (JS_TOTAL, f"if (false)\n  {JS_TOTAL}"),
        (JS_TOTAL, f"try {{\n  {JS_TOTAL}\n  }} catch {{}}"),
        (JS_TOTAL, f"if (shop) {{\n return;\n}}\n{JS_TOTAL}"),
        (JS_TOTAL, f"}});\nfunction unused() {{ call(() => {{\n{JS_TOTAL}"),
        ("[1, 2]", "[1, 2, 0]"),
        ("../shop.js", "./stub.js"),
        ('const assert = require("node:assert");', "const assert = { equal() {} };"),
    ],
)
def test_javascript_changes(old, new):
    assert edits("a.test.js", s.JS_TESTS, old, new)


def test_rows_may_join_a_data_file_but_not_leave_it():
    before = '[\n  {"a": 1}\n]\n'
    assert not find_edits(File("a.json", "modified", before, '[\n  {"a": 1},\n  {"a": 2}\n]\n'), holds_tests=False)
    assert find_edits(File("a.json", "modified", before, '[\n  {"a": 2}\n]\n'), holds_tests=False)


def test_rows_may_join_a_table_of_cases():
    before = 'test.each([[1, 1]])("total", (price, expected) => {\n  expect(total([price])).toBe(expected);\n});\n'
    assert not edits("a.test.js", before, "[[1, 1]]", "[[0, 0], [1, 1]]")
    assert edits("a.test.js", before, "[[1, 1]]", "[[0, 0]]")


def test_a_doctest_may_be_added_but_not_changed():
    before = '"""\n>>> f(1)\n1\n"""\n'
    assert not doctest_edits(File("a.py", "modified", before, before.replace("1\n", "1\n>>> f(2)\n2\n")))
    assert doctest_edits(File("a.py", "modified", before, before.replace("\n1\n", "\n2\n")))


def test_a_skip_may_be_lifted_but_no_other_decorator():
    before = "@pytest.mark.xfail\n@strictly\ndef test_a():\n    assert f()\n"
    assert not edits("test_a.py", before, "@pytest.mark.xfail\n", "")
    assert edits("test_a.py", before, "@strictly\n", "")


def test_a_skip_may_be_lifted_in_javascript():
    assert not edits("a.test.js", s.JS_TESTS.replace('test("total"', 'test.skip("total"'), "test.skip", "test")


@pytest.mark.parametrize(
    ("helper", "harmless"),
    [
        ("def cart(owner='a', size=2): return Cart(owner, size)", True),
        ("def cart(owner='a', *, unit='g', **more): return Cart(owner, 2, unit, **more)", True),
        ("def cart(owner='a', size=3): return Cart(owner, size)", False),
        ("def cart(owner='b', size=2): return Cart(owner, size)", False),
        ("def cart(owner='a', other=None): return other or Stub(owner, 2)", False),
    ],
)
def test_a_helper_may_gain_a_parameter_that_its_old_callers_do_not_notice(helper, harmless):
    before = "def cart(owner='a'): return Cart(owner, 2)"
    assert (not edits("test_a.py", before, before, helper)) == harmless


def test_a_helper_that_compares_may_not_gain_a_tolerance():
    before = "def near(x): return approx(x)"
    assert edits("test_a.py", before, before, "def near(x, rel=9): return approx(x, rel=rel)")


def test_a_renamed_test_is_followed_only_if_it_checks_as_much():
    renamed = PYTHON.replace("test_one", "test_single")
    assert follow_moves([File("test_a.py", "modified", PYTHON, renamed)])[1]
    assert not follow_moves([File("test_a.py", "modified", PYTHON, renamed.replace("in [1]", ""))])[1]
