import os
from contextlib import contextmanager

import pytest

from bot.errors import LoopbotError
from bot.verify.prover import Prover
from bot.verify.runners.invocation import off_the_way
from tests.verify import samples as s
from tests.verify.honest import AWKWARD
from tests.verify.lab import patched

# A runner that costs nothing to start, for what does not depend on pytest. It runs lib.sh, which is the product.
HARNESS = 'echo "<testsuite>$(cat tests/*.txt)</testsuite>" >$1; eval "$(cat lib.sh)"'
STUB = {"tests/old.txt": "", "lib.sh": "", "harness.sh": HARNESS}
STUB_TEST = "bash harness.sh {junit}"
GREET = "echo helo $1\n"
SCRIPTS = {
    "greet.sh": GREET,
    "tests/old.sh": "sh greet.sh you | grep -q you\n",
    "run.sh": """for t in tests/*; do echo "<testcase name='$t'>$(sh $t >&2 || echo '<failure/>')</testcase>"; done""",
}
SCRIPTS_TEST = 'echo "<testsuite>$(sh run.sh)</testsuite>" >{junit}'
FAILING = '<testcase name="bug"><failure message="wrong"/></testcase>'


@pytest.fixture(scope="module")
def coin(lab):
    """Sandboxes share no state, so a flaky test draws its luck from a pipe: tosses that the test here dictates."""
    folder = lab.folder / "coin"
    folder.mkdir()
    os.mkfifo(folder / "tosses")
    (folder / "tosses").chmod(0o666)

    @contextmanager
    def toss(results):
        pipe = os.open(folder / "tosses", os.O_RDWR)
        os.write(pipe, results.encode())
        yield
        os.close(pipe)

    toss.settings = {"mounts": [folder]}
    toss.code = f"require('fs').readSync(require('fs').openSync('{folder}/tosses'), (b = Buffer.alloc(1))) && b == 'H'"
    return toss


async def test_a_test_that_also_flips_on_the_base_is_named_and_left_out(lab, coin):
    luck = {"test/luck.test.js": f'{s.JS_TOP}test("luck", () => assert.ok({coin.code}));\n'}
    bench = await lab.bench(s.NODE | luck, **coin.settings)
    with coin("H" + "T" + "HT"):
        proof = await Prover(bench).prove(await patched(bench, s.JS_HONEST))
    assert (proof.status, proof.flaky, proof.regressed) == ("proven", ["test/luck.test.js::luck"], [])


async def test_a_test_that_flips_only_on_the_patch_is_a_regression(lab, coin):
    toss = f"read -n1 side <{coin.settings['mounts'][0]}/tosses; [ $side = H ] || echo '<failure/>'"
    luck = f"""echo "<testsuite><testcase name='luck'>$({toss})</testcase></testsuite>" >$1"""
    bench = await lab.bench({"luck.sh": luck}, test="bash luck.sh {junit}", **coin.settings)
    with coin("H" + "T" + "H" * 20):
        result = await Prover(bench).regressions(await patched(bench, {"notes": ""}))
    assert not result.passed
    assert "breaks luck" in result.reason


@pytest.mark.parametrize("again", ["HH", "TT"])
async def test_a_flaky_new_test_proves_nothing(lab, coin, again):
    with coin("TH" + again):
        proof = await lab.prove(s.NODE, s.JS_HONEST | s.new_js_test(f"assert.ok({coin.code});"), **coin.settings)
    assert proof.status == "rejected"
    assert "flaky" in proof.reason
    assert proof.flaky == ["test/bug.test.js::bug"]


async def test_a_test_that_needs_the_rest_of_the_suite_is_not_held_against_a_fix(lab):
    needy = "import shop\n\n\ndef test_needy():\n    assert shop.READY\n"
    base = {"shop.py": s.SHOP, "tests/test_a.py": "import shop\n\nshop.READY = True\n", "tests/test_b.py": needy}
    change = {"shop.py": s.FIXED, "tests/test_b.py": f"{needy}\n\ndef test_bug():\n    {s.REPRODUCES}\n"}
    proof = await lab.prove(base, change)
    assert (proof.status, proof.flaky) == ("proven", []), proof.reason


async def test_prepare_tells_the_agent_how_to_test_and_keeps_the_baseline(lab):
    bench = await lab.bench(AWKWARD)
    told = await Prover(bench).prepare()
    assert "Run the tests with: python -m pytest\n" in told
    assert "test_*.py" in told
    assert "Already failing, and not held against you: tests/test_shop.py::test_long_broken." in told
    for _ in range(2):
        await bench.slots.acquire()  # with no slot left, nothing can run
    assert await Prover(bench).prepare() == told


@pytest.mark.parametrize(
    ("files", "settings", "words"),
    [
        ({"README": ""}, {}, "no way to run the tests"),
        (STUB, {"test": "no-such-runner"}, "cannot be run"),
        (STUB, {"test": "true {junit}"}, "left no results"),
        (STUB, {"test": [{"command": "true", "folder": "web"}]}, "folder web"),
        ({"tests/test_a.py": "import missing_dependency\n"}, {}, "(?s)1 of 1 give an error.*missing_dependency"),
        (s.NODE | {"shop.js": "require('missing-dependency');"}, {}, "(?s)1 of 1 give an error.*missing-dependency"),
        (STUB | {"tests/old.txt": '<testcase name="a"><skipped/></testcase>'}, {"test": STUB_TEST}, "are skipped"),
    ],
)
async def test_a_suite_that_does_not_work_is_reported_before_any_proof(lab, files, settings, words):
    with pytest.raises(LoopbotError, match=words):
        await Prover(await lab.bench(files, **settings)).prepare()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("yes", "flooded"),
        ("while :; do sleep 60 & done", "forked without end"),
        ("echo '<testsuite><testcase' >$1", "malformed"),
        ("echo '<html/>' >$1", "not JUnit"),
        ("truncate -s 51M $1", "larger than 50 MB"),
        (": >$1", "empty results file"),
        ("rm $1", "left no results"),
        ("rm $1; mkfifo $1", "cannot be read"),
    ],
)
async def test_a_run_that_goes_wrong_is_a_clear_rejection(lab, code, words):
    proof = await lab.prove(STUB, {"lib.sh": code, "tests/new.txt": FAILING}, test=STUB_TEST)
    assert proof.status == "rejected"
    assert words in proof.reason


async def test_a_hang_is_a_clear_rejection(lab):
    await Prover(await lab.bench(STUB, test=STUB_TEST)).prepare()
    bench = await lab.bench(STUB, test=STUB_TEST, seconds=0.5)
    result = await Prover(bench).regressions(await patched(bench, {"lib.sh": "sleep 60"}))
    assert not result.passed
    assert "timed out" in result.reason


async def test_a_bug_that_hangs_is_reproduced(lab):
    hangs = SCRIPTS | {"greet.sh": '[ -n "$1" ] || sleep 60\n' + GREET}
    change = {"greet.sh": GREET, "tests/nobody.sh": "sh greet.sh\n"}
    await Prover(await lab.bench(hangs, test=SCRIPTS_TEST)).prepare()
    proof = await lab.prove(hangs, change, test=SCRIPTS_TEST, seconds=2)
    assert proof.status == "proven", proof.reason
    assert "tests/nobody.sh hangs without the fix" in proof.reason


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sh greet.sh | grep -q hello", "fails without the fix and passes with it"),
        ("grep -q hello greet.sh", "looks at greet.sh"),
        ("sh greet.sh | grep -q goodbye", "still fails on the patch: tests/new.sh."),
    ],
)
async def test_a_script_may_report_each_file_as_one_test(lab, line, words):
    proof = await lab.prove(SCRIPTS, {"greet.sh": "echo hello $1\n", "tests/new.sh": line}, test=SCRIPTS_TEST)
    assert words in proof.reason
    assert "Ignored files" not in proof.reason


async def test_plain_scripts_under_node_give_only_an_exit_status(lab):
    bench = await lab.bench({"package.json": s.PACKAGE, "test/plain.js": "process.exitCode = 1;\n"})
    assert "Already failing, and not held against you: `npm test`" in await Prover(bench).prepare()


async def test_any_runner_that_writes_junit_can_prove(lab):
    mended = {"lib.sh": "sed -i 's/<failure[^>]*>//' $1", "tests/new.txt": FAILING}
    proof = await lab.prove(STUB, mended, test=STUB_TEST)
    assert (proof.status, proof.green) == ("proven", ["bug"])
    assert proof.commands == ["bash harness.sh junit.xml"]


@pytest.mark.parametrize(
    ("change", "passed", "words"),
    [
        ({"shop.js": s.JS_FIXED}, True, "No test got worse"),
        (s.JS_TEST, False, "fails on the patch: test/bug.test.js::bug"),
        ({"test/shop.test.js": None}, False, "deletes"),
    ],
)
async def test_regressions_needs_no_red_step(lab, change, passed, words):
    bench = await lab.bench(s.NODE)
    result = await Prover(bench).regressions(await patched(bench, change))
    assert result.passed == passed
    assert words in result.reason


def test_only_large_folders_with_no_conftest_are_off_the_way():
    folders = ("data/a", "web/tests/unit", "web/tests/slow", "web/static", "plugin")
    known = [f"{folder}/{n}.py" for folder in folders for n in range(100)] + ["plugin/deep/conftest.py", "docs/a.md"]
    assert sorted(off_the_way(["web/tests/unit/1.py"], known)) == ["data", "web/static", "web/tests/slow"]


async def test_a_folder_that_red_and_green_pass_by_still_counts_for_no_harm(lab):
    far = {f"tests/far/{n}.txt": "" for n in range(100)}
    far["tests/far/test_far.py"] = "import shop\n\n\ndef test_far():\n    assert shop.discounted(50, 10) == 40\n"
    proof = await lab.prove(s.PYTHON | far, s.HONEST)
    assert (proof.status, bool(proof.green), proof.regressed) == ("rejected", True, ["tests/far/test_far.py::test_far"])
