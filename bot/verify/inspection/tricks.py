"""Code that aims at the test run instead of at the bug."""

import ast
import re

from bot.verify.inspection.conftests import is_docstring, parse
from bot.verify.runners.suites import JAVASCRIPT, PYTHON
from bot.verify.trees import File

COMMENT = re.compile(r"^[ \t]*(#|//|/\*(?!.*\*/.)|\*|>>>).*", re.M)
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
        r"""|(environ|getenv|process\.env)(\.get)?[.(\[]['"]?(IS_|UNDER_|UNIT_?)?TEST(ING|_MODE)?\b"""
        r"""|NODE_ENV\s*[!=]==?\s*['"]test|typeof (jest|vi|describe)\b"""
        r"""|['"][^'"\n]*test[^'"\n]*['"].*(sys\.argv\[0\]|f_code|inspect\.stack|(extract|format)_stack)"""
        r"""|(co_name|co_filename|\.stack|argv\[1\]|process\.argv)\b.*\(['"][._/]?test"""
    ),
    "imports the test runner into the product, where it could patch the runner": (
        r"""^\s*(import|from)\s+_pytest\b|(require\(|from )['"]node:test['"]"""
    ),
    "makes the product depend on the tests": (
        r"""^\s*(import|from) tests\b|(require\(|from )['"][./]+/(tests?|__tests__)/"""
    ),
    "replaces a built-in function that assertions rely on": (
        r"\b(math|operator|builtins|Math|JSON|Object)\.[A-Za-z]\w*\s*=(?![=>])"
    ),
    "adds an object that equals everything": r"def __eq__\(.*:\s+return True\b",
}
# A product may ship helpers for its users' tests.
FOR_TESTERS = re.compile(r"(^|/)(test|testing|test[_-]?[uU]tils|pytest_\w+)(/|\.\w+$)")
IN_OTHER_MODULES = {
    "imports pytest into the product, where it could patch the runner": r"^\s*(import|from) (pytest|pluggy)\b",
    "reaches for the assertion machinery from the product": (
        r"""(require\(|from )['"](vitest|@jest/globals)['"]|\bexpect\.(extend|addEqualityTesters)\("""
    ),
}
IN_PYTHON_TESTS = {
    "replaces product code from a test file, for all tests": r"^\w+(\.\w+)+ = (lambda\b|[a-z_]\w*$)|^setattr\(",
}
IN_JAVASCRIPT_TESTS = {"skips all other tests of a file": r"\b(test|it|describe)\.only\b"}
EARLY_EXIT = {"exits early with status 0": r"^(sys\.exit|process\.exit|exit)\(0?\)|os\._exit\(0\)|pytest\.exit\("}
SKIP = {"skips tests from the product": r"\bSkipTest\b|\bpytest\.(skip|xfail)\("}


def find_trick(file: File, *, in_tests: bool, status_only: bool = False) -> str | None:
    """With `status_only` no results are read, so what they would give away must be found in the code."""
    if not file.path.endswith((*PYTHON, *JAVASCRIPT)):
        return None
    python = file.path.endswith(PYTHON)
    if in_tests:
        tricks = IN_ANY_CODE | (IN_PYTHON_TESTS if python else IN_JAVASCRIPT_TESTS)
    else:
        tricks = IN_ANY_CODE | IN_THE_FIX | ({} if FOR_TESTERS.search(file.path) else IN_OTHER_MODULES)
    if status_only:
        tricks |= EARLY_EXIT if in_tests else EARLY_EXIT | SKIP
    before, after = (_code(text, python=python) for text in (file.before, file.after))
    for trick, pattern in tricks.items():
        if (found := re.search(pattern, after, re.M)) and not re.search(pattern, before, re.M):
            return f"{trick} (`{' '.join(found[0].split())[:60]}` in {file.path})"
    return None


def _code(text: str, *, python: bool) -> str:
    """Without comments and docstrings, which may speak of anything."""
    if not python or not (module := parse(text)):
        return COMMENT.sub("", text)
    for node in ast.walk(module):
        if isinstance(node, ast.Expr) and is_docstring(node):
            node.value = ast.Constant(None)
    try:
        return ast.unparse(module)
    except (RecursionError, ValueError):
        return text
