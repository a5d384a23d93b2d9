"""/goal in Slack."""

from bot.playground.model import bash, by_step, say
from bot.playground.slack import visible_text
from bot.store.tables import Run
from tests.repos import git
from tests.world import REPO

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
    assert git(world.github.git_dir(REPO), "show", f"{pull.head}:score.txt") == "85"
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
    warning, cap = world.texts(world.slack.dm(world.admin))
    assert "80%" in warning
    assert "caps.day_usd" in cap

    world.cast.agent = lambda request: (
        say("Now 95.") if "raised" in request.last_text else bash("echo 95 > score.txt; echo raised")
    )
    await world.start(caps={"day_usd": 5})
    assert (await world.ended(1)).ending == "done"
