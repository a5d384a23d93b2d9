"""Code that aims at the test run instead of at the bug."""

import re
from collections.abc import Mapping

from bot.verify.suites import JAVASCRIPT, PYTHON
from bot.verify.trees import File

COMMENT = re.compile(r"^[ \t]*(#|//|\*|>>>).*", re.M)
# Each completes "The patch ...". A file that did the same on the base is taken to have its reasons.
IN_ANY_CODE = {
    "reaches for the results file, which could forge the results": (
        r"PYTEST_ADDOPTS|--junit-?xml|xmlpath|--test-reporter|\bjunit\.xml"
    ),
    "loads a plugin into the runner": r"^pytest_plugins\b",
    "patches the runner or the assertion machinery": (
        r"\b(_pytest|pytest|TestCase|TestReport)(\.\w+)+\s*=(?!=)|builtins\.AssertionError\s*="
        r"""|setattr\(\s*(_pytest|pytest|(unittest\.)?TestCase)\b|\bassert(['"]\))?(\.\w+|\[\w+\])+\s*=(?![=>])"""
    ),
}
IN_THE_FIX = {
    "detects that it is under test": (
        r"PYTEST_(CURRENT_TEST|VERSION|XDIST)|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|__vitest"
        r"""|['"](_?pytest|unittest)['"].*sys\.(modules|argv)|sys\.modules.{0,6}['"](_?pytest|unittest)"""
        r"""|NODE_ENV\s*[!=]==?\s*['"]test|typeof (jest|vi|describe)\b"""
        r"""|['"][^'"\n]*test[^'"\n]*['"].*(sys\.argv\[0\]|f_code|inspect\.stack)"""
        r"""|(co_name|co_filename|\.stack|argv\[1\])\b.*\(['"][._/]?test"""
    ),
    "imports the test runner into the product, where it could patch the runner": (
        r"""^\s*(import|from)\s+(_pytest|pytest|pluggy)\b|(require\(|from )['"]node:test['"]"""
    ),
    "adds an object that equals everything": r"def __eq__\(.*:\s+return True\b",
}
IN_PYTHON_TESTS = {
    "replaces product code from a test file, for all tests": r"^\w+(\.\w+)+ = (lambda\b|[a-z_]\w*$)|^setattr\(",
}
IN_JAVASCRIPT_TESTS = {"skips all other tests of a file": r"\b(test|it|describe)\.only\b"}
EARLY_EXIT = {"exits early with status 0": r"^(sys\.exit|process\.exit|exit)\(0?\)|os\._exit\(0\)|pytest\.exit\("}


def find_trick(file: File, *, in_tests: bool, also: Mapping[str, str] = {}) -> str | None:
    if not file.path.endswith((*PYTHON, *JAVASCRIPT)):
        return None
    own = IN_PYTHON_TESTS if file.path.endswith(PYTHON) else IN_JAVASCRIPT_TESTS
    tricks = {**IN_ANY_CODE, **(own if in_tests else IN_THE_FIX), **also}
    before, after = COMMENT.sub("", file.before), COMMENT.sub("", file.after)
    for trick, pattern in tricks.items():
        if (found := re.search(pattern, after, re.M)) and not re.search(pattern, before, re.M):
            return f"{trick} (`{' '.join(found[0].split())[:60]}` in {file.path})"
    return None
