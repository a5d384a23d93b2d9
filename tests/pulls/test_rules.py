from functools import partial

import pytest

from bot.commands.pull_watch import WATCH, asks_for_fixes
from bot.pulls.failures import failure_mark, keeps_failing
from bot.store.database import Database
from bot.store.tables import Inbox, Run
from bot.threads.branches import last_finished

ADDRESS = "https://github.com/example/shop/pull/12"


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (f"watch {ADDRESS}", False),
        (f"watch {ADDRESS} and fix it", True),
        (f"keep an eye on {ADDRESS}", False),
        (f"check my PR {ADDRESS} and fix CI", True),
        (ADDRESS, False),
        (f"Watch PR <{ADDRESS}/files#top|this>, fix failing CI", True),
        (f"watch {ADDRESS} and address review comments", True),
        (f"watch {ADDRESS} and tell me when the fix lands", False),
        (f"watch {ADDRESS} but don’t fix it", False),
        (f"watch {ADDRESS}, do not try and fix anything", False),
    ],
)
def test_fixes_take_an_order(text, fix):
    found = WATCH.fullmatch(text)
    assert found["site"] == "https://github.com"
    assert (found["slug"], found["number"], asks_for_fixes(found["rest"])) == ("example/shop", "12", fix)


@pytest.mark.parametrize("text", [f"summarise {ADDRESS}", "watch the build", f"watch {ADDRESS}x"])
def test_other_words_are_no_watch(text):
    assert not WATCH.fullmatch(text)


def test_a_failure_is_the_same_whatever_its_times_and_line_numbers():
    def of(line):
        return failure_mark({"tests": f"collected\n{line}\n##[error]Process completed with exit code 1."})

    same = [of(f"FAILED test_export.py:{number} in 0.{number}s") for number in (7, 19, 23)]
    other = of("FAILED test_bills.py:7 in 0.7s")
    assert keeps_failing([other, *same])
    assert not keeps_failing(same[:2])
    assert not keeps_failing([same[0], other, *same[1:]])
    assert of("export.py would be reformatted") != of("bills.py would be reformatted")


@pytest.mark.parametrize(("state", "last"), [("new", None), ("taken", None), ("done", 1)])
async def test_no_job_starts_while_the_ending_of_the_last_may_still_push(tmp_path, state, last):
    ending = Inbox(key="ending:1", kind="ending", lane="ending:1", payload={"run": 1}, state=state)
    async with Database(f"sqlite:///{tmp_path}/test.db") as db:
        await db.transact(lambda session: session.add_all([Run(kind="fix", spec={}, state="ended"), ending]))
        assert await db.transact(partial(last_finished, which=Run.kind == "fix")) == last
