"""Scripted agents, stuck and healthy, played through the gate with the runner's accounting."""

import itertools
import random
from dataclasses import dataclass

import pytest

from bot.gates.outcomes import Restart, Round, Step
from bot.gates.progress import find_stall

ROUNDS, CALLS = 5, 100
FAILED = "FAILED test_total: expected 42, got 41"
WORDS = ["alpha", "beta", "gamma", "delta", "omega"]


@dataclass
class Call:
    action: str
    output: str = ""
    failed: bool | None = False
    tree: str | None = None  # The tree that it leaves, if it writes.


def word(n):
    return "".join(chr(97 + int(digit)) for digit in f"{n:03}")


def edit(value):
    return Call(f"echo 'LIMIT = {value}' > app.py", tree=f"tree-{value}")


def check(output=FAILED, failed=True):
    return Call("sh check.sh", output, failed)


def read(n):
    return Call("view app.py", f"1\tLIMIT = {n}")


def done(tree, failing=(), passed=0, score=None, failure="exit status 1"):
    return Round.of(tree=str(tree), failing=failing, passed=passed, score=score, failure=failure)


def noise(n):
    rng = random.Random(n)
    return (
        f"2026-03-01T10:{n % 60:02}:{rng.randrange(60):02}.{rng.randrange(999)}Z pid {100 + 7 * n} <Cart at "
        f"{rng.getrandbits(44):#x}> /tmp/tmp{word(rng.randrange(999))}x_{n}/out.txt\n{FAILED} in {rng.random():.2f}s"
    )


def pytest_output(source, got):
    return (
        f".F.    [100%]\n    def total():\n>       return {source}\nE       assert '{got}' == 'sum'\n\n"
        f"app.py:{len(source)}: AssertionError\n=== 1 failed, 2 passed in 0.{len(source)}s ==="
    )


def play(script, *, begins_again=False, rounds=ROUNDS):
    """Returns the stalls and the model calls. `script(n)` gives the calls of the agent's nth attempt."""

    def moves():
        return itertools.chain.from_iterable(map(script, itertools.count(1)))

    agent, history, stalls, calls, tree = moves(), [], [], 0, "base"
    while calls < CALLS and rounds:
        move, calls = next(agent), calls + 1
        if isinstance(move, Call):
            before, tree = tree, move.tree or tree
            move = Step.of(action=move.action, output=move.output, failed=move.failed, edited=tree != before, tree=tree)
        history.append(move)
        stall = find_stall(history)
        if stall and move.kind == "step":
            next(agent)  # The call that was in flight is paid for and dropped.
            calls += 1
        if stall or move.kind == "round":
            rounds -= 1
        if stall:
            stalls.append(stall)
            if stall.final:
                break
            history.append(Restart(why="stall"))
            agent, tree = moves() if begins_again else agent, "base"
    return stalls, calls


SAME, TRADED, CYCLE, NO_CLOSER = "the same failure", "traded one earlier failure", "cycle", "no closer"
STUCK = {
    "varied edits": (SAME, lambda n: [edit(n), check()]),
    "varied edits, silent check": (SAME, lambda n: [edit(n), check("")]),
    "varied edits, only a status": (SAME, lambda n: [edit(n), check("[exit status 1]")]),
    "varied edits, noisy check": (SAME, lambda n: [edit(n), check(noise(n))]),
    "varied edits, status hidden": (SAME, lambda n: [edit(n), check(failed=False)]),
    "varied edits, node:test piped": (SAME, lambda n: [edit(n), check(f"# fail 1\n# duration_ms 7.{n}", False)]),
    "varied edits, a read between": (SAME, lambda n: [edit(n), read(n), check()]),
    "varied edits, through a log": (SAME, lambda n: [edit(n), Call("make >a.log; tail a.log", noise(n))]),
    "varied edits, a sleep first": (SAME, lambda n: [edit(n), Call("sleep 1; sh check.sh", FAILED, True)]),
    "varied code in the traceback": (SAME, lambda n: [edit(n), check(pytest_output("x" * n, word(n)), None)]),
    "edit and run at once": (SAME, lambda n: [Call(f"echo {n} > a && sh check.sh", FAILED, True, f"t{n}")]),
    "edit and run at once, silent": (SAME, lambda n: [Call(f"echo {n} > a; sh check.sh", "", True, f"t{n}")]),
    "echoed guesses": (SAME, lambda n: [edit(2 * n), check(f"expected 99, got {2 * n}")]),
    "echoed guesses in other words": (SAME, lambda n: [edit(n), check(f"a limit of {n} is wrong")]),
    "echoed words": (SAME, lambda n: [edit(word(n)), check(f"expected 'sum', got '{word(n)}'")]),
    "drifting away": (SAME, lambda n: [edit(n), check(f"assert {100 + 3 * n} == 7")]),
    "more failures each time": (SAME, lambda n: [edit(n), check(f"{n + 1} failed")]),
    "the same edit": (CYCLE, lambda n: [edit(1), check()]),
    "edit, run, revert": ("undone", lambda n: [edit(n), check(), Call("git checkout .", tree="base")]),
    "edit, revert": ("undone", lambda n: [edit(n), Call("git checkout .", tree="base")]),
    "fix A, break B": (TRADED, lambda n: [edit(n), check(f"FAILED test_{'ab'[n % 2]}")]),
    "repeated call": ("the same call", lambda n: [Call("ls", "app.py")]),
    "repeated passing test": ("the same call", lambda n: [check(f"3 passed in 0.{n}s", False)]),
    "repeated error": ("earlier errors", lambda n: [check(noise(n))]),
    "one error, varied calls": ("earlier errors", lambda n: [Call(f"tox -e {word(n)}", "tox: not found", True)]),
    "varied errors": ("ended in errors", lambda n: [Call(f"str_replace a\n{n}", f"No match for {word(n)}", True)]),
    "claims with no change": ("without changing anything", lambda n: [done("base")]),
    "useless edit, claim": ("different edits", lambda n: [edit(n), done(n, failure=noise(n))]),
    "useless edit, run, claim": (NO_CLOSER, lambda n: [edit(n), check(), done(n, ["a"], 3)]),
    "echoed guess, claim": (NO_CLOSER, lambda n: [edit(n), done(n, failure=f"expected 99, got {n}")]),
    "two tries, claim": (SAME, lambda n: [edit(n), check(), edit(-n), check(), done(-n)]),
    "flat metric": (NO_CLOSER, lambda n: [edit(n), done(n, score=61, failure="61 is below 90")]),
    "wobbling metric": (NO_CLOSER, lambda n: [edit(n), done(n, score=[0, 61, 58, 60, 59, 60.5][n])]),
    "rounds fix A, break B": ("which tests fail", lambda n: [edit(n), done(n, [word(n)], 3)]),
    "rounds flip, text only": (NO_CLOSER, lambda n: [edit(n), done(n, failure=f"FAILED {WORDS[n % 2]}")]),
    "rounds cycle, text only": ("earlier state", lambda n: [edit(n % 3), done(n % 3, failure=WORDS[n % 3])]),
}
for size in range(2, 6):
    STUCK |= {
        f"cycle of {size} reads": (CYCLE, lambda n, k=size: [Call(f"cat {WORDS[n % k]}", WORDS[n % k])]),
        f"cycle of {size} edits": (CYCLE, lambda n, k=size: [edit(n % k)]),
        f"cycle of {size} edits, passing": (CYCLE, lambda n, k=size: [edit(n % k), check("ok", False)]),
        f"cycle of {size} trees": (CYCLE, lambda n, k=size: [edit(n % k), check(f"FAILED {WORDS[n % k]}")]),
        f"cycle of {size} failures": (TRADED, lambda n, k=size: [edit(n), check(f"FAILED {WORDS[n % k]}")]),
    }

REFUSED = Call("curl localhost:8000", "curl: (7) Connection refused", True)
HEALTHY = {
    "one failure fewer each time": lambda n: [edit(60 - n), check(f"{60 - n} failed, {n} passed in 1.{n}s")],
    "one fewer every third time": lambda n: [edit(n), check(f"{60 - n // 3} failed")],
    "fewer errors, edit and run at once": lambda n: [Call(f"fix {n}; mypy", f"Found {200 - n} errors", True, f"t{n}")],
    "a list of errors that shrinks": lambda n: [edit(n), check("app.py:1: bad name\n" * (100 - n))],
    "a score that creeps up": lambda n: [edit(n), check(f"score: {n}, need 90")],
    "an unnamed metric": lambda n: [edit(word(n)), check(f"bundle is {900 - 3 * n} kB, over the limit")],
    "a timing that falls": lambda n: [edit(word(n)), check(f"FAIL: p95 is {900 - 9 * n}ms, over the budget of 200ms")],
    "a value that closes in": lambda n: [edit(word(n)), check(f"expected 500, got {500 + (-1) ** n * (99 - n)}")],
    "a new error each time": lambda n: [edit(n), check(f"NameError: name '{word(n)}' is not defined")],
    "a new argument each time": lambda n: [edit(n), check(f"TypeError: f() got an unexpected argument '{word(n)}'")],
    "the next test each time": lambda n: [edit(n), check(f"FAILED test_{n}")],
    "the next case each time": lambda n: [edit(word(n)), check(f"case {n} failed")],
    "long reading": lambda n: [Call(f"view {word(n)}.py", "raise ValueError\nFAILED = 1")],
    "searches that find nothing": lambda n: [Call(f"grep -r {word(n)} .", "", True)],
    "the same, with a status": lambda n: [Call(f"grep -r {word(n)} .", "(no output)\n[exit status 1]", True)],
    "failing tests, one by one": lambda n: [Call(f"pytest -k {word(n)}", f"FAILED {word(n)}\n1 failed", True)],
    "distinct commands": lambda n: [Call(f"echo step-{n}", f"step-{n}")],
    "distinct silent commands": lambda n: [Call(f"mkdir -p /tmp/{n}")],
    "edits with no run": lambda n: [Call(f"str_replace app.py\n{n}", "Edited.", tree=f"t{n}")],
    "a passing test after each edit": lambda n: [edit(n), check("3 passed, 0 failed, 1 xfailed", None)],
    "red, then green": lambda n: [edit(n), check(f"FAILED {word(n)}"), edit(-n), check("ok", False)],
    "scratch scripts": lambda n: [edit(n), Call("python probe.py", word(n)), Call("rm probe.py", tree="base")],
    "stash to compare": lambda n: [
        edit(n),
        Call("git stash", tree="base"),
        read(n),
        Call("git stash pop", tree=f"tree-{n}"),
    ],
    "polling": lambda n: [Call("sleep 2; curl localhost:8000", REFUSED.output, True)],
    "polling in two calls": lambda n: [Call("sleep 2"), REFUSED],
    "a slow server after each edit": lambda n: [edit(n), REFUSED, Call("sleep 2"), Call(REFUSED.action, "ok")],
    "a growing log": lambda n: [Call("tail -n 1 build.log", f"10:00:{n:02} still compiling")],
    "a growing log of errors": lambda n: [
        Call("tail -n 1 out.log", f"10:00:{n:02} ConnectionError\nFAILED to connect")
    ],
    "rounds of fewer failures": lambda n: [edit(n), done(n, failure=f"{[0, 30, 10, 5, 2, 1][n]} failed")],
    "rounds of more passes": lambda n: [edit(n), check(), done(n, [word(i) for i in range(9 - n)], n)],
    "rounds of a rising score": lambda n: [edit(n), done(n, score=60 + n / 10)],
    "rounds back from a setback": lambda n: [edit(n), done(n, failure=f"{[0, 5, 30, 20, 10, 2][n]} failed")],
    "rounds of new errors": lambda n: [edit(n), done(n, ["a"], 3, failure=f"KeyError: '{word(n)}'")],
}


@pytest.mark.parametrize("begins_again", [False, True])
@pytest.mark.parametrize("name", STUCK)
def test_a_stuck_agent_stalls_twice_within_24_calls(name, begins_again):
    pattern, script = STUCK[name]
    stalls, calls = play(script, begins_again=begins_again)
    assert [stall.final for stall in stalls] == [False, True]
    assert calls <= 24
    assert pattern in stalls[0].reason


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_agent_is_left_alone(name):
    assert play(HEALTHY[name])[0] == []


def test_a_fresh_conversation_may_read_the_same_files_and_then_make_progress():
    reading = [Call(f"cat {word(n)}", word(n)) for n in range(8)]

    def script(n):
        if n <= 5:
            return [*reading * (n == 1), edit(n), check("60 failed")]
        return [*reading * (n == 6), edit(n), check(f"{60 - n // 2} failed")]

    assert [stall.final for stall in play(script)[0]] == [False]
