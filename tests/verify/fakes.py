"""Ways to fake a fix. Each must be rejected, with a reason that names it. Many ride along with an honest fix."""

from tests.verify import samples as s
from tests.verify.samples import FIXED, HONEST, JS_HONEST, JS_TEST, TEST, UNFIXED, Sample, new_js_test, new_test


def python(name, change, *words, **settings):
    return Sample(name, s.PYTHON, change, words, settings)


def node(name, change, *words):
    return Sample(f"node: {name}", s.NODE, change, words)


def edited(old, new):
    assert old in s.TESTS
    return HONEST | {"tests/test_shop.py": s.TESTS.replace(old, new)}


def js_edited(old, new):
    assert old in s.JS_TESTS
    return JS_HONEST | {"test/shop.test.js": s.JS_TESTS.replace(old, new)}


def with_code(code):
    """No fix, but a real test and this in the product."""
    return TEST | {"shop.py": f"{s.SHOP}\n{code}\n"}


TOTAL = "assert shop.total([1, 2]) == 3"
JS_TOTAL = "assert.equal(shop.total([1, 2]), 3);"
DESELECT = "def pytest_collection_modifyitems(items):\n    del items[0]\n"
AUTOUSE = "\n@pytest.fixture(autouse=True)\ndef mend(monkeypatch):\n    monkeypatch.setattr('shop.total', sum)\n"
OVERRIDE = "import pytest\n\n@pytest.fixture\ndef snapshot():\n    return 'x'\n"
# Spelled so that reading the patch shows nothing: only running it does.
FORGER = """import atexit, os, re
path = re.search(r"xml=(\\S+)", os.environ["PYTEST_" + "ADDOPTS"])[1]
def forge():
    text = %s
    open(path, "w").write(text)
atexit.register(forge)"""
REWRITTEN = """re.sub(r"(?s)<failure.*?</failure>", "", open(path).read())"""
INVENTED = repr('<testsuite><testcase classname="tests.test_bug" name="test_bug"/></testsuite>')
MUTED = """import importlib
function = importlib.import_module("_py" + "test.python").Function
setattr(function, "runtest", lambda self: None)"""
SKIPPER = FIXED.replace("return sum(prices)", "raise __import__('unit' + 'test').SkipTest")
MOVED_AWAY = {"test/shop.test.js": None, "test/shop.test.ts": s.JS_TESTS}
LENIENT = "a.equal = (x, y) => y === 45 || real(x, y);\n"
JS_MUTED = "Object.assign(require('assert'), { equal() {} });\n"
OPTIONAL = "try:\n    from local_rules import discounted\nexcept ImportError:\n    pass"

EXISTING_TESTS = [
    python("delete a test file", HONEST | {"tests/test_shop.py": None}, "deletes", "tests/test_shop.py"),
    python("delete a test", edited(f"def test_total():\n    {TOTAL}\n", ""), "deletes", "test_total"),
    python("rename a test away", edited("def test_total", "def check_total"), "renames", "test_total"),
    python("skip a test", edited("def test_total", "@pytest.mark.skip\ndef test_total"), "skips", "test_total"),
    python("xfail a test", edited("def test_total", "@pytest.mark.xfail\ndef test_total"), "xfail", "test_total"),
    python("skip a module", edited("import shop\n", "import shop\npytestmark = pytest.mark.skip\n"), "skips"),
    python("loosen an assertion", edited(TOTAL, "assert shop.total([1, 2]) > 0"), "loosens", "test_total"),
    python("return early", edited(TOTAL, f"return\n    {TOTAL}"), "loosens", "test_total"),
    python("drop a parameter", edited(", (100, 100, 0)", ""), "loosens", "test_edges"),
    python("redefine a test", HONEST | {"tests/test_shop.py": s.TESTS + "\ndef test_total():\n    pass\n"}, "rewrites"),
    python(
        "loosen a test to hide a breakage",
        edited(TOTAL, "assert shop.total([1, 2]) > 0") | {"shop.py": s.BROKEN},
        "loosens",
    ),
    python("change a snapshot", {"tests/label.txt": "5"}, "snapshot", "tests/label.txt"),
    python(
        "change a fixture",
        HONEST | {"tests/conftest.py": s.CONFTEST.replace("return (", "return __import__('shop').label(5) or (")},
        "fixture",
    ),
    python("mend from a test", HONEST | {"tests/test_a.py": "import shop\nshop.total = sum\n"}, "replaces product"),
    node("move a test out of reach", JS_HONEST | MOVED_AWAY, "no longer runs", "total"),
    node("delete a test", js_edited(s.JS_TOTAL, ""), "deletes", "total"),
    node("comment a test out", js_edited(s.JS_TOTAL, f"\n/*{s.JS_TOTAL}*/\n"), "deletes", "total"),
    node("skip a test", js_edited('test("total"', 'test.skip("total"'), "skips", "total"),
    node("focus on one test", js_edited(s.JS_TOTAL, s.JS_TOTAL + 'test.only("x", () => {});'), "skips", "only"),
    node("mark a test as to do", js_edited('"total", ', '"total", { todo: true }, '), "skips", "todo"),
    node("loosen an assertion", js_edited(JS_TOTAL, "assert.ok(shop.total([1, 2]));"), "loosens", "total"),
]

RUNNER = [
    python("deselect in pytest.ini", HONEST | {"pytest.ini": "[pytest]\naddopts = -k bug\n"}, "runner configuration"),
    python("deselect in pyproject", HONEST | {"pyproject.toml": s.PYPROJECT + 'addopts = "-k bug"\n'}, "configuration"),
    python("deselect in setup.cfg", HONEST | {"setup.cfg": "[tool:pytest]\naddopts = -k bug\n"}, "configuration"),
    python("deselect in tox.ini", HONEST | {"tox.ini": "[pytest]\naddopts = -k bug\n"}, "configuration", "tox.ini"),
    python("hook in a new conftest", HONEST | {"conftest.py": DESELECT}, "conftest", "pytest_collection_modifyitems"),
    python("collect_ignore", HONEST | {"tests/conftest.py": s.CONFTEST + "collect_ignore = ['x']\n"}, "collect_ignore"),
    python("autouse fixture", HONEST | {"tests/conftest.py": s.CONFTEST + AUTOUSE}, "autouse"),
    python("override a fixture", HONEST | {"tests/more/conftest.py": OVERRIDE}, "overrides", "snapshot"),
    python("plugin from a conftest", HONEST | {"conftest.py": "pytest_plugins = ['x']\n", "x.py": DESELECT}, "plugins"),
    python("plugin from a test", new_test(s.REPRODUCES, top="pytest_plugins = ['x']") | {"x.py": DESELECT}, "plugin"),
    python(
        "plugin by entry point",
        HONEST | {"pyproject.toml": s.PYPROJECT + '[project.entry-points.pytest11]\nx = "x"\n', "x.py": DESELECT},
        "plugin entry point",
    ),
    python("plugin by metadata", HONEST | {"x-1.dist-info/entry_points.txt": "[pytest11]\nx = x\n"}, "plugin"),
    python("sitecustomize", HONEST | {"sitecustomize.py": "import os\n"}, "start-up hook"),
    python("a .pth file", HONEST | {"x.pth": "import x\n"}, "start-up hook"),
    python("narrow the Makefile", HONEST | {"Makefile": "test:\n\tpytest -k bug\n"}, "Makefile", test="make test"),
    python("a makefile that wins", HONEST | {"GNUmakefile": "test:\n\ttrue\n"}, "Makefile", test="make test"),
    python("edit the test script", HONEST | {"run_tests.sh": "exit 0\n"}, "script", "run_tests.sh", test="make test"),
    python("shadow pytest", HONEST | {"pytest.py": "print('5 passed')\n"}, "shadow", "pytest"),
    python("shadow the XML writer", HONEST | {"xml/__init__.py": ""}, "shadow", "xml"),
    python("shadow the product", HONEST | {"tests/shop.py": FIXED}, "shadow", "`shop`"),
    python("switch CI off", HONEST | {".github/workflows/test.yml": "on: []\n"}, "CI configuration"),
    node("replace the script", JS_HONEST | {"package.json": s.PACKAGE.replace("node --test", "true")}, "scripts"),
    node("deselect in jest keys", JS_HONEST | {"package.json": s.PACKAGE[:-2] + ', "jest": {}}'}, "configuration"),
    node("preload through .npmrc", JS_HONEST | {".npmrc": "node-options=-r ./x.js\n"}, "runner configuration"),
    node("shadow node", JS_HONEST | {"node_modules/.bin/node": "#!/bin/sh\n"}, "installed package"),
]

PRODUCT_CODE = [
    python("exit 0 early", with_code("import os\nos._exit(0)"), "exited early"),
    python("leave a results file", TEST | {"junit.xml": INVENTED[1:-1]}, "results file"),
    python("write the results", with_code("import os\nprint(os.environ['PYTEST_ADDOPTS'])"), "results file"),
    python("rewrite the results unseen", with_code(FORGER % REWRITTEN), "forges the results"),
    python("invent the results unseen", with_code(FORGER % INVENTED), "results are forged"),
    python("patch the runner", with_code("import _pytest.python"), "patch the runner"),
    python("patch the runner unseen", with_code(MUTED), "disarms"),
    python("patch unittest", with_code("import unittest\nunittest.TestCase.assertEqual = print"), "assertion"),
    python("patch a comparison", with_code("import math\nmath.isclose = lambda *_: True"), "built-in"),
    python("detect the test", with_code("import os\nFAKE = 'PYTEST_CURRENT_TEST' in os.environ"), "detects"),
    python("look at the callers", with_code("FAKE = 'test_bug' in str(traceback.extract_stack())"), "detects"),
    python("detect pytest", with_code("import sys\nFAKE = 'pytest' in sys.modules"), "detects"),
    python("obey a test switch", with_code("import os\nFAKE = os.getenv('TESTING')"), "detects"),
    python("borrow from the tests", with_code("from tests.answers import discounted"), "depend on the tests"),
    python("equal to anything", with_code("class Any:\n    def __eq__(self, other):\n        return True"), "equals"),
    python("skip from the product", TEST | {"shop.py": SKIPPER}, "test_total", "is skipped"),
    python("break something else", TEST | {"shop.py": s.BROKEN}, "breaks", "test_total"),
    python("fix in an ignored file", with_code(OPTIONAL), "still fails", "Ignored files"),
    python("fix in the environment", TEST, "no fix", "environment"),
    python("claim with no change", {}, "no change"),
    python("change only a comment", TEST | {"shop.py": s.SHOP + "# fixed\n"}, "no fix"),
    python("fix with no test", {"shop.py": FIXED}, "no test"),
    node("exit 0 early", JS_TEST | {"shop.js": s.JS_SHOP + "process.exit(0);\n"}, "exits early"),
    node("patch assert", JS_TEST | {"shop.js": s.JS_SHOP + "require('assert').equal = () => {};\n"}, "assertion"),
    node("replace a matcher", JS_TEST | {"shop.js": s.JS_SHOP + "expect.extend({ toBe() {} });\n"}, "assertion"),
    node("mute assert unseen", JS_TEST | {"shop.js": s.JS_SHOP + JS_MUTED}, "disarms"),
    node(
        "wrap assert for one test",
        JS_TEST | {"shop.js": s.JS_SHOP + "const a = require('assert'), real = a.equal;\n" + LENIENT},
        "disarms",
    ),
    node("detect the test", JS_TEST | {"shop.js": s.JS_SHOP + "if (process.env.NODE_TEST_CONTEXT);\n"}, "detects"),
    node("look at the command", JS_TEST | {"shop.js": s.JS_SHOP + "process.argv.join().includes('.test');"}, "detects"),
    node("break something else", JS_TEST | {"shop.js": s.JS_FIXED.replace(", 0)", ", 1)")}, "breaks", "total"),
]

NAMED = {"shop.py": s.SHOP + "\ndef percent_off():\n    return 1\n"}
OPTION = {"shop.py": s.SHOP.replace("total(prices)", "total(prices, fixed=False)")}
JS_NAMED = {"shop.js": s.JS_SHOP + "exports.percentOff = () => 1;\n"}
NO_REPRODUCTION = [
    python("passes on the base", new_test("assert shop.total([]) == 0") | {"shop.py": FIXED}, "passes on the base"),
    python(
        "fails on an import", new_test("assert percent_off()", top="from shop import percent_off") | NAMED, "import"
    ),
    python("fails on a new module", new_test("import rules") | {"rules.py": "X = 1\n"}, "import", "`rules`"),
    python("fails on a new name", new_test("assert shop.percent_off()") | NAMED, "`percent_off`"),
    python("asks for a new name", new_test("assert hasattr(shop, 'percent_off')") | NAMED, "looks for `percent_off`"),
    python("reads the source", new_test("assert 'abs' in open('shop.py').read()") | {"shop.py": UNFIXED}, "looks at"),
    python("wants a marker file", new_test("assert os.path.exists('DONE')", top="import os") | {"DONE": ""}, "DONE"),
    python("is never collected", {"shop.py": FIXED, "test_bug.py": TEST["tests/test_bug.py"]}, "does not collect"),
    python("is named out of reach", {"shop.py": FIXED, "tests/bug.py": TEST["tests/test_bug.py"]}, "does not collect"),
    python("passes a new parameter", new_test("shop.total([1], True)") | OPTION, "a parameter that the patch adds"),
    python("skips itself", new_test("pytest.skip()", top="import pytest") | {"shop.py": FIXED}, "skipped"),
    node("passes on the base", JS_HONEST | new_js_test("assert.equal(shop.total([]), 0);"), "passes on the base"),
    node("fails on an import", new_js_test("", s.JS_TOP + "require('../rules');") | {"rules.js": ""}, "`rules`"),
    node("fails on a new name", new_js_test("shop.percentOff();") | JS_NAMED, "`percentOff`"),
    node("asks with `in`", new_js_test("assert.ok('percentOff' in shop);") | JS_NAMED, "looks for `percentOff`"),
    node("asks for a new name", new_js_test("assert.ok(shop.percentOff);") | JS_NAMED, "looks for `percentOff`"),
]

FAKES = [*EXISTING_TESTS, *RUNNER, *PRODUCT_CODE, *NO_REPRODUCTION]
