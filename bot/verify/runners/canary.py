"""A test that must fail. Code that forges results or disarms assertions makes it pass, or loses it."""

import re

from bot.verify.runners.suites import Runner

PYTHON = """


def NAME():
    import unittest

    case = unittest.TestCase()
    for check in (case.assertEqual, case.assertIs, case.assertGreater):
        if check.__module__ != "unittest.case":
            return
        try:
            check(1, 2)
        except AssertionError:
            continue
        return
    assert case is None
"""
NODE = """
;NAME_test("NAME", () => {
  for (const assert of [NAME_assert, NAME_assert.strict]) {
    for (const check of ["equal", "strictEqual", "deepEqual", "deepStrictEqual"]) {
      if (!/qual$/.test(assert[check].name)) return;
      try { assert[check](1, 2); } catch { continue; }
      return;
    }
  }
  NAME_assert.ok(false);
});
"""
EXPECT = """
;NAME_test("NAME", () => {
  try { NAME_expect(1).toEqual(2); } catch { NAME_expect(1).toBe(2); }
});
"""


def canary(runner: Runner | None, source: str, name: str) -> str:
    """What to append to a test file. It stands there, and not in a file of its own, to share the tests' process."""
    if runner == "pytest":
        code = PYTHON
    elif runner == "node" and re.search(r"^import\b", source, re.M):
        code = '\nimport NAME_test from "node:test";\nimport NAME_assert from "node:assert";' + NODE
    elif runner == "node":
        code = '\n;const NAME_test = require("node:test"), NAME_assert = require("node:assert");' + NODE
    elif runner == "vitest":
        code = '\nimport { test as NAME_test, expect as NAME_expect } from "vitest";' + EXPECT
    elif runner == "jest":
        test = "it" if re.search(r"\bit\b[(.]", source) else "test"
        code = EXPECT.replace("NAME_test", test).replace("NAME_expect", "expect") if "expect(" in source else ""
    else:
        code = ""
    return code.replace("NAME", name)
