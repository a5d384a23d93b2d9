import pytest

from bot.commands.out_of_reach import out_of_reach
from bot.config import Config
from bot.errors import LoopbotError
from bot.settings import Settings
from bot.store.tables import Run
from bot.timed.sources import fetch
from bot.timed.spec import Memory, TimedSpec, words_mark
from bot.timed.talk import Said


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"command": "sleep 600 & wait", "seconds": 0.2}, "no answer within 0.2 s"),
        ({"command": "yes"}, "more than 10 MB"),
        ({"command": "echo bad key $KEY >&2; exit 3", "env": {"KEY": "hunter2"}}, r"exited with 3. bad key \[secret\]"),
        ({"command": "true", "env": ["UNSET"]}, "needs UNSET"),
    ],
)
async def test_a_source_is_bounded_and_its_failure_explained(source, cause):
    with pytest.raises(LoopbotError, match=cause):
        await fetch(Config(sources={"feed": source}), Settings(), "feed")


@pytest.mark.parametrize(
    ("words", "news", "minutes"),
    [
        ("NOTHING NEW", False, None),
        ("Nothing new.", False, None),
        ("I looked at the log.\n\n`NOTHING NEW`\n**NEXT: 20**", False, 20),
        ("NOTHING NEW NEXT: 0", False, 1),
        ("Stand-up!\nNEXT: 5 minutes", False, 5),
        ("REMINDER: Stand-up!", True, None),
        ("Nothing new in the log, but the build is red.", True, None),
    ],
)
def test_what_counts_as_news(words, news, minutes):
    said, run = Said.of(words), Run(kind="turn", spec={}, outcome={"accepted": False})
    assert (said.is_news(run, Memory(said=words_mark("Stand-up!"))), said.minutes) == (news, minutes)


def test_only_data_from_outside_draws_a_warning():
    assert "I know `errors`" in out_of_reach(TimedSpec(text="sum up new errors"), ["errors"])[0]
    assert "digest" in out_of_reach(TimedSpec(text="summarise <#C1>"), [])[0]
    assert not out_of_reach(TimedSpec(text="sum up Sentry", source="errors"), ["errors"])
    assert not out_of_reach(TimedSpec(text="list the TODOs", condition="curl -f localhost:8000"), [])
