import time

import pytest

from bot.digests.survey import Chore, command_for
from bot.playground.model import answer_json, spend_limit
from bot.playground.slack import buttons, visible_text
from bot.store.tables import Loop
from tests.digest.scripts import DAY, linked, numbers, said, take_notes

YES, NO = {"why": "It shows in the messages.", "yes": True}, {"why": "It needs the bank's site.", "yes": False}
TASK = "List each skipped test of shop & its reason, if there are <10."


def chore(**fields):
    usual = {"title": "Skipped tests", "sources": [], "when": "every monday at 9:00", "task": TASK}
    return usual | {"checkable": YES, "clear": YES, "rhythmic": YES} | fields


async def test_proposals_answer_three_questions_and_only_a_click_starts_one(world):
    def propose(request):
        chores = [
            chore(title="Pay invoices", sources=numbers(request, "invoice"), checkable=NO),
            chore(title="Invented", sources=[1, 1, 500]),
            chore(sources=numbers(request, "skipped")),
        ]
        return answer_json({"chores": chores})

    asked = take_notes(world, propose)
    await world.start()
    assert "found no chore" in await world.command("suggest")
    assert not asked

    seen = {said(world, text, ago=week * 7 * DAY) for week in (1, 2, 3) for text in ("Any skipped tests?", "invoice")}
    text = await world.command("suggest #feedback")
    card = world.slack.ephemerals[-1]
    for words in ("Can it be checked? No. It needs", "Is the goal clear? Yes", "on a rhythm? Yes", "seen 3 times"):
        assert words in text
    assert f"/schedule every monday at 9:00 {TASK}" in visible_text(card)
    assert "Invented" not in text and linked(card) == seen
    assert len(buttons(card)) == 1 and not await world.rows(Loop)

    await world.click(card, "suggestion")
    [loop] = await world.rows(Loop)
    assert (loop.owner, loop.schedule["cron"]) == (world.member, "0 9 * * 1") and TASK in loop.spec.values()

    take_notes(world, lambda _: spend_limit())
    assert "cannot suggest anything now" in await world.command("suggest")


@pytest.mark.parametrize(
    "fields",
    [
        {"task": "Tidy up --run `rm -r shop`"},
        {"task": "Tidy up —if true"},
        {"task": "Tidy up -\u200b-run true"},
        {"task": "Tidy up\n--source sentry"},
        {"task": "Asia/Tokyo tidy up"},
        {"task": ""},
        {"task": "Tidy " * 100},
        {"when": "daily at 9 --run true"},
        {"when": "sometimes"},
        {"when": "tomorrow 9:00"},
        {"rhythmic": NO},
    ],
)
def test_the_model_cannot_put_more_into_a_command_than_a_time_and_a_text(fields):
    assert command_for(Chore(**chore()), "UTC", time.time())
    assert command_for(Chore(**chore(**fields)), "UTC", time.time()) is None
