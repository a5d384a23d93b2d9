import time
from argparse import Namespace

import pytest

from benchmarks import triage as benchmark
from bot.commands.asked import Asked
from bot.commands.grammar import Command
from bot.commands.pilot import pilot
from bot.config import Caps
from bot.errors import LoopbotError
from bot.playground.model import answer_json, refusal, spend_limit
from bot.playground.slack import visible_text
from bot.slack.outbox import Place
from bot.store.database import Database
from bot.store.tables import Report, Run, Spend
from bot.triage.labels import Label
from bot.triage.pilot import past_fixes, project
from bot.triage.sampling import Labelled
from tests.pilot.exports import said, write

LABELS = {
    "crash": {"kind": "bug", "title": "It crashes <!channel>", "also": [{"title": "And it is blue"}]},
    "vague": {"kind": "bug", "question": "Where?"},
    "slow": {"kind": "bug", "large": True},
    "outage": {"kind": "bug", "urgent": True},
    "wish": {"kind": "feature"},
    "thanks": {"kind": "other"},
}


async def label(world, texts, **options):
    usual = {"model": "claude-haiku-5-5", "price": None, "budget": 2, "batch": 4, "kind_only": False}
    return await benchmark.label(
        texts, Namespace(base_url=world.model.url, api_key=world.model.api_key, **usual | options)
    )


async def test_a_backtest_says_what_it_would_do_and_touches_only_the_model(world):
    world.cast.label = LABELS.get
    files = {
        "bugs/2023-11-14.json": [said("joined", -1, subtype="channel_join")],
        "users.json": [{"id": "U1"}, {"id": "U2", "is_restricted": True}],
        "bugs/2023-11-15.json": [said(text, number) for number, text in enumerate(LABELS)],
        "bugs/2023-11-24.json": [said("crash", 9 * 86_400, user="U2"), said("same", 9 * 86_400 + 1, thread_ts="1.0")],
    }
    export = write(world.folder / "export.zip", files)
    done = await world.cli("backtest", export, "--channel", "#Bugs", "--json", SLACK_BOT_TOKEN=None)
    result = done.json
    assert (done.status, result["skipped"]) == (0, 1)
    assert [result[key] for key in ("messages", "replies", "sampled", "days", "model_calls")] == [7, 1, 7, 10, 1]
    assert result["kinds"] == {"bug": 5, "feature": 1, "question": 0, "other": 1}
    actions = ["fix", "clarify", "approve", "escalate", "count", "leave", "approve"]
    assert [decision["action"] for decision in result["decisions"]] == actions
    assert result["monthly_uncapped_usd"]["fixes"] == 18  # six tries in ten days, at $1
    assert result["monthly_cost_usd"] == pytest.approx(18 + result["monthly_uncapped_usd"]["triage"])
    async with Database(f"sqlite:///{world.folder}/home/loopbot.db") as db:
        spend = await db.transact(lambda session: session.get_one(Spend, 1))
    assert result["cost_usd"] == spend.amount / 1e6 > 0
    assert not world.slack.bot_posts(world.channel)

    world.config["caps"] = {"day_usd": 0.0001}
    done = await world.cli("backtest", export, "--channel", "bugs")
    assert (done.status, len(world.model.requests)) == (1, 1)
    assert "daily budget" in done.err


async def test_messages_left_out_of_an_answer_are_asked_again(world):
    seen = []
    world.cast.label = lambda text: (
        seen.append(text) or (LABELS[text] if text != "wish" or seen.count(text) > 2 else None)
    )
    result = await label(world, list(LABELS))
    assert [result.labels[place].kind for place in range(6)] == [answer["kind"] for answer in LABELS.values()]
    assert result.trouble is None


async def test_a_server_that_answers_only_single_messages_is_sent_no_second_batch(world):
    world.model.script = lambda request: refusal() if "odd" in request.first_text else answer_json({"kind": "bug"})
    result = await label(world, [*["crash"] * 11, "odd"])
    assert sorted(result.labels) == list(range(11))
    assert result.calls == 3 + 12
    assert "declined" in result.trouble


async def test_what_was_paid_for_is_kept_when_the_money_runs_out(world):
    world.model.script = lambda request: spend_limit() if world.model.billed else world.cast(request)
    result = await label(world, ["thanks"] * 12)
    assert len(result.labels) == 4
    assert "spend limit" in result.trouble


async def test_the_benchmark_reads_the_kind_from_a_cut_answer_and_counts_no_answer_as_a_miss(world):
    world.cast.label = lambda text: LABELS[text] | {"title": "long " * 50}
    result = await label(world, ["crash", "wish"], kind_only=True)
    assert [found.kind for found in result.labels.values()] == ["bug", "feature"]
    assert [bill.usage["output_tokens"] for bill in world.model.billed] == [12, 12]
    pairs = [("bug", "bug"), ("bug", "unread"), ("other", "bug"), ("other", "other")]
    assert (benchmark.f1(pairs, "bug"), benchmark.macro_f1(pairs)) == pytest.approx((1 / 2, (1 / 2 + 2 / 3) / 2))


async def test_the_projection_uses_this_installations_fixes_and_stays_under_the_caps(tmp_path):
    def history(session):
        for number, (kind, state) in enumerate([("fix", "ended")] * 2 + [("goal", "ended"), ("fix", "running")], 1):
            session.add(Run(id=number, kind=kind, state=state, spec={}))
            for _ in range(2):
                session.add(Spend(day="", run_id=number, model="", purpose="", budgets=[], amount=number * 100_000))

    async with Database(f"sqlite:///{tmp_path}/db") as db:
        await db.transact(history)
        past = await db.transact(past_fixes)
    labelled = Labelled(dict.fromkeys(range(10), Label(kind="other")), calls=1, cost=2000, prompt_cost=1000)
    quiet, busy, flood = (project(messages, labelled, 2, past, Caps()) for messages in (100, 10_000, 10**6))
    assert (quiet.triage, quiet.fixes, quiet.total) == (110_000, 6_000_000, 6_110_000)
    assert (busy.total, flood.total) == (11_000_000 + 270_000_000, 300_000_000)
    assert "would wait" in busy.assumptions[-1]


async def test_a_pilot_on_last_week_is_shown_only_to_who_asked(world):
    async def ask(channel, user=world.member):
        asked = Asked(f"pilot/{len(world.slack.ephemerals)}", user, Place(world.channel))
        await world.parts.db.transact(await pilot(world.parts, asked, Command(f"<#{channel}>")))
        await world.settled()
        return visible_text(world.slack.ephemerals[-1])

    world.cast.label = LABELS.get
    private = world.slack.add_channel("secret", members=[world.admin], private=True)
    await world.say("crash", live=False, ts=f"{time.time() - 8 * 86_400:.6f}")
    await world.start()
    assert "nothing to try" in await ask(world.channel)
    assert not world.model.requests
    for text in LABELS:
        await world.say(text, live=False)
    answer = await ask(world.channel)
    for words in ("6 messages in 7 days", "4 bug, 1 feature", "For 1 I would try to fix it", "It crashes", "A month"):
        assert words in answer
    assert not world.slack.bot_posts(world.channel)
    assert not await world.rows(Report)
    assert any(world.member in budget for budget in (await world.rows(Spend))[0].budgets)
    with pytest.raises(LoopbotError, match="or you are not"):
        await ask(private)
    world.model.script = lambda _: spend_limit()
    with pytest.raises(LoopbotError, match="again later"):
        await ask(world.channel)
