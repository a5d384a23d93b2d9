"""/goal in Slack."""

import asyncio

from bot.commands.proposals import asks_for_a_loop
from bot.playground.model import answer_json, bash, by_step, rate_limited, say
from bot.playground.slack import buttons, visible_text
from bot.store.tables import Budget, Run

SCORE = "--check `cat score.txt 2&gt;/dev/null || echo 40`"


def scores(*values):
    return by_step(*(reply for value in values for reply in (bash(f"echo {value} > score.txt"), say(f"Now {value}."))))


async def test_a_goal_shows_its_trail_and_ends_in_a_draft_pull_request(world):
    world.cast.agent = scores(70, 93)
    await world.start()
    await world.command(f"raise the score {SCORE} —at-least 90 --budget $1", name="/goal")
    run = await world.ended(1)

    [card] = world.slack.messages(world.channel)
    for words in ("Before: 40", "Round 1: 70, fails", "Round 2: 93, passes", "of $1.00"):
        assert words in visible_text(card)
    await world.reply(card["ts"], "Goal reached")
    assert (run.ending, run.rounds, len(world.asked("evaluator"))) == ("done", 2, 1)
    assert world.github.pulls[0].draft
    assert "cat score.txt 2>/dev/null" in world.github.pulls[0].body


async def test_the_best_round_wins_when_the_goal_is_missed(world):
    world.cast.agent = scores(60, 85, 50)
    await world.start()
    thread = await world.mention(f"/goal raise the score {SCORE} --at-least 90 --rounds 3")
    await world.reply(thread, "Stopped at a cap")
    [pull] = world.github.pulls
    assert world.remote("show", f"{pull.head}:score.txt") == "85"
    assert pull.title.startswith("Needs review")
    assert not world.asked("evaluator")


async def test_goals_are_listed_steered_under_their_card_and_stopped(world):
    world.cast.agent = lambda request: bash(f"sleep 0.2; echo {request.step}")
    await world.start()
    await world.command(f"raise the score {SCORE} --at-least 90", name="/goal")
    card = await world.posted(world.channel, "raise the score")
    assert "R1" in await world.command("", name="/goal")
    await world.say("leave the images alone", thread_ts=card["ts"])
    await world.model.until(lambda: any("images alone" in request.last_text for request in world.asked("agent")))
    assert "Before: 40" in await world.command("status", name="/goal")
    await world.command("stop", name="/goal")
    assert (await world.ended(1)).ending == "stopped"


async def test_when_the_days_budget_is_spent_runs_wait_and_triage_goes_on(world):
    world.cast.agent = lambda request: bash(f"echo {request.step}", output_tokens=15_000)
    await world.start(caps={"day_usd": 0.5}, access={"operator": world.admin})
    await world.watch("--fix off")
    await world.command(f"raise the score {SCORE} --at-least 90", name="/goal")
    await world.until(lambda: world.rows(Run, Run.state == "waiting"))
    await world.posted(world.channel, "midnight UTC")
    report = await world.say("The CSV export is short")
    await world.settled()
    assert world.slack.reactions(world.channel, report) == ["eyes"]
    warning, cap = world.told(world.admin)
    assert "80%" in warning
    assert "caps.day_usd" in cap

    world.cast.agent = lambda request: (
        say("Now 95.") if "raised" in request.last_text else bash("echo 95 > score.txt; echo raised")
    )
    await world.start(caps={"day_usd": 5})
    assert (await world.ended(1)).ending == "done"


def proposing(world, answer):
    """Returns the requests for a proposal."""
    return world.intercept({"check"}, lambda _: answer_json(answer) if isinstance(answer, dict) else answer)


def test_only_a_plain_request_for_a_loop_is_taken_for_one():
    for text in (
        "get the Lighthouse score to 90, five tries at most",
        "please raise coverage above 80%",
        "fix the lint errors and keep going until there are none",
        "make the build pass (max 3 attempts)",
    ):
        assert asks_for_a_loop(text), text
    for text in (
        "why is the Lighthouse score down to 60?",
        "change the login to allow 3 attempts at most",
        "make the worker keep trying until the queue is empty",
        "get the timeout to 90",
    ):
        assert not asks_for_a_loop(text), text


async def test_plain_words_become_a_card_and_only_its_askers_click_starts_one_run(world):
    check = "echo `cat score.txt || echo 40` 2>&1 # --budget 9"
    proposals = proposing(world, {"check": check, "at_least": 90, "rounds": 3, "budget": 400})
    world.cast.agent = scores(95)
    await world.start()
    thread = await world.mention("get the score to 90, three tries at most")
    await world.settled()

    [card], [request] = world.slack.ephemerals, proposals
    assert f"--check ```{check}``` --at-least 90 --rounds 3 --budget 2" in visible_text(card)
    assert "must be typed" in visible_text(card)
    assert request.model == world.parts.config.models.small
    assert "shop/export.py" in request.first_text
    assert await world.rows(Budget, Budget.key.endswith(f"person/{world.member}"), Budget.spent > 0)
    assert "Only the person who asked" in await world.command(buttons(card)[0]["value"], world.colleague)
    assert not await world.rows(Run)

    await world.start()
    await asyncio.gather(world.click(card, "confirm"), world.click(card, "confirm"))
    await world.reply(thread, "Goal reached")
    [run] = await world.rows(Run)
    assert (run.spec["goal"]["command"], run.spec["caps"]["rounds"], run.spec["caps"]["usd"]) == (check, 3, 2)
    assert "already started" in visible_text(world.slack.ephemerals[-1])

    await world.command(f"again {SCORE} --at-least 30", name="/goal")
    await world.mention("what is the score?")
    await world.ended(3)
    assert len(proposals) == 1


async def test_a_goal_that_no_command_can_check_says_so_and_can_be_dropped_or_done_once(world):
    proposing(world, {"check": ""})
    await world.start()
    assert "only the evaluator will judge" in await world.command("kinder messages --rounds 8", name="/goal")
    card = world.slack.ephemerals[-1]
    assert "8 rounds" in visible_text(card)
    assert "Dropped" in await world.click(card, "drop")
    assert "dropped" in await world.click(card, "confirm")

    thread = await world.mention("reword the errors, two tries at most")
    await world.settled()
    await world.click(world.slack.ephemerals[-1], "once")
    await world.reply(thread, "R1")
    assert [run.kind for run in await world.rows(Run)] == ["turn"]


async def test_the_person_is_told_when_no_check_can_be_proposed_and_any_member_can_stop_a_goal(world):
    proposing(world, rate_limited(retry_after=600))
    world.cast.agent = by_step(say("Too late.", delay=600))
    await world.start(access={"group": world.slack.add_group([world.member])})
    assert "busy or down" in await world.command("kinder messages", name="/goal")

    await world.command(f"raise the score {SCORE} --at-least 90", name="/goal")
    assert "can direct me" in await world.command(f"mine {SCORE}", world.colleague, name="/goal")
    assert "Stopping R1" in await world.command("stop", world.colleague, name="/goal")
    assert (await world.ended(1)).ending == "stopped"
