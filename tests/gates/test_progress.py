"""The progress gate's records, restarts and choice of the best round."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bot.gates.outcomes import Event, Restart, Round, Step
from bot.gates.progress import Thresholds, best_round, find_stall

EVENT = TypeAdapter(Event)
STALL, PERSON = Restart(why="stall"), Restart(why="person")
repeatable = settings(deadline=None, derandomize=True, database=None, max_examples=60)


def step(action="ls", output="app.py", failed=False, edited=False, tree=None):
    return Step.of(action=action, output=output, failed=failed, edited=edited, tree=tree)


def round_(tree="a", failing=(), passed=0, score=None, failure="exit status 1"):
    return Round.of(tree=tree, failing=failing, passed=passed, score=score, failure=failure)


def tries(failure, count):
    return [step(f"fix {n}; check", failure, failed=True, edited=True) for n in range(count)]


outputs = st.sampled_from(["", "ok", "3 failed", "2 failed", "expected 7, got 3", "9" * 400 + " failed"]) | st.text()
trees = st.sampled_from("abc")
steps = st.builds(
    step, st.sampled_from(["ls", "sleep 1", ""]), outputs, st.none() | st.booleans(), st.booleans(), trees
)
rounds = st.builds(round_, trees, st.lists(trees), st.integers(0, 3), st.none() | st.floats(), outputs)
histories = st.lists(steps | rounds | st.sampled_from([STALL, PERSON]), max_size=25)


@repeatable
@given(steps | rounds)
def test_an_event_survives_the_journal_and_is_small(event):
    stored = event.model_dump_json()
    assert EVENT.validate_json(stored) == event
    assert len(stored) < 700


@repeatable
@given(histories, histories)
def test_a_person_wipes_the_slate(before, after):
    assert find_stall([*before, PERSON, *after]) == find_stall(after)


@repeatable
@given(histories)
def test_endless_repetition_stalls_and_is_final_only_after_a_first_stall(history):
    restarts = [event for event in history if event.kind == "restart"]
    assert find_stall([*history, *[step()] * 70]).final == (restarts[-1:] == [STALL])


@repeatable
@given(st.lists(st.integers(1, 10**6), unique=True, max_size=30))
def test_falling_failure_counts_never_stall(counts):
    history = []
    for count in sorted(counts, reverse=True):
        for event in (*tries(f"{count} failed", 1), round_(str(count), failure=f"{count} failed")):
            history.append(event)
            assert find_stall(history) is None


def test_a_first_stall_is_remembered_after_hundreds_of_steps():
    assert find_stall([STALL, *(step(f"echo {n}") for n in range(300)), *[step()] * 5]).final


def test_only_the_old_failure_needs_less_evidence_after_a_restart():
    first = [*tries("FAILED a", 5), STALL]
    assert find_stall([*first, *tries("FAILED a", 1)]) is None
    assert find_stall([*first, *tries("FAILED a", 2)]).final
    assert find_stall([*first, *tries("FAILED b", 4)]) is None
    assert find_stall([*first, *tries("FAILED b", 5)]).final


def test_thresholds_are_an_argument():
    assert find_stall([step()] * 3) is None
    assert find_stall([step()] * 3, Thresholds(repeats=2))


def test_undecodable_output_is_read():
    assert step("cat \udcff", "\udcff\x00", failed=True).failure


@pytest.mark.parametrize(
    ("candidates", "best"),
    [
        ([round_(score=-5), round_(score=-2), round_(score=-2), round_(), round_(score=math.nan)], 1),
        ([round_(score=1, passed=9), round_(score=2, passed=1)], 1),
        ([round_(failing=["a"], passed=3), round_(failing=["b"], passed=3)], 0),
        ([round_(failing=["a", "b"]), round_(failing=["a"]), round_(failure="crashed")], 1),
        ([round_(failure=text) for text in ("30 failed", "10 failed", "1 error", "12 failed", "crashed")], 1),
        ([round_("a"), round_("b"), round_("c")], 2),
    ],
)
def test_best_round(candidates, best):
    assert best_round(candidates) == best
