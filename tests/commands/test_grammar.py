import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import values
from bot.commands.grammar import Command, as_typed, parse
from bot.commands.verbs import VERBS, is_command
from bot.errors import UsageError

OPTIONS = VERBS["goal"].options
CLEAN = Command("don't break app.py", {"check": ["python app.py && echo 'ok' --quiet"], "rounds": ["3"]})


@pytest.mark.parametrize(
    "raw",
    [
        "don't break app.py --check `python app.py &amp;&amp; echo 'ok' --quiet` --rounds 3",
        "don't break <http://app.py|app.py> —check "
        "“python <http://app.py|app.py> &amp;&amp; echo ‘ok’ —quiet” –rounds 3",
        "don't break app.py\u00a0--CHECK\u00a0```python app.py &amp;&amp; echo 'ok' --quiet```\n--Rounds=3 ",
        "--rounds 3 don't break app.py --check python app.py &amp;&amp; echo 'ok' --quiet",
        "“don't break app.py” --check 'python app.py &amp;&amp; echo 'ok' --quiet' --rounds 3",
    ],
)
def test_text_as_slack_delivers_it_reads_like_clean_text(raw):
    assert parse(as_typed(raw), OPTIONS) == CLEAN


def test_prose_stays_prose():
    text = "make `--rounds` work — it’s the users’ wish, see https://example.com/a?b=1&c=2"
    raw = text.replace("https://example.com/a?b=1&c=2", "<https://example.com/a?b=1&amp;c=2>")
    assert parse(as_typed(raw), OPTIONS) == Command(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x --check `pytest", "never closes"),
        ("x --rounds", "needs a value"),
        ("x --rounds --budget 2", "needs a value"),
        ("x --rounds 1 --rounds 2", "twice"),
        ("x —chek true", "Did you mean --check"),
        ("x --verbose", "backticks"),
        ("x" * 20_001, "20,000 characters"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse(as_typed(text), OPTIONS)


@pytest.mark.parametrize(
    "raw",
    [
        "",
        "Help",
        "list",
        "`/loopbot list`",
        "stop r12",
        "/goal",
        "goal be fast",
        "watch <#C1|a> --fix ask",
        "/loopbot nonsense",
    ],
)
def test_commands_after_a_mention(raw):
    assert is_command(raw)


@pytest.mark.parametrize(
    "raw",
    [
        "help me with this",
        "list the open bugs",
        "watch out for tabs",
        "stop the export from crashing",
        "fix 2 typos",
        "/api/orders is slow",
        "run the tests",
        "status of the export?",
        "¿qué pasa?",
    ],
)
def test_requests_that_only_look_like_commands(raw):
    assert not is_command(raw)


def test_values_as_people_type_them():
    assert [values.amount(text, "") for text in ("2", "$2", "2$", "2.00 USD", "$.5", "1,000")] == [
        2,
        2,
        2,
        2,
        0.5,
        1000,
    ]
    assert [values.duration(text, "") for text in ("15m", "1h30m", "2 Hours", "1.5d")] == [900, 5400, 7200, 129_600]
    for text in ("0", "-1", "nan", "inf", "2,50", "0,500", "two"):
        with pytest.raises(UsageError):
            values.amount(text, "--budget")


PIECES = st.sampled_from(
    ["--check", "—rounds", "--allow", " ", " ", "`", "```", '"', "’", "=", "&amp;", "<", "|", ">", "\n"]
)


@given(st.lists(PIECES | st.text(max_size=4)).map("".join))
def test_any_text_parses_or_gets_a_message(raw):
    with contextlib.suppress(UsageError):
        assert all(value.strip() for given in parse(as_typed(raw), OPTIONS).options.values() for value in given)
    is_command(raw)  # raises nothing
    assert is_command(f"/loopbot {raw}")


@given(st.text("ab -&<>|'\"$;=", min_size=1).filter(str.strip))
def test_a_command_in_backticks_comes_through_unchanged(command):
    raw = f"goal --check `{command}` --rounds 2".replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert parse(as_typed(raw), OPTIONS) == Command("goal", {"check": [command.strip()], "rounds": ["2"]})
