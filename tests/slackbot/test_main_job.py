"""From a message in a watched channel to a proven fix, or to an honest stop."""

import time

from bot.playground import story
from bot.playground.model import by_step, create_file, say
from bot.playground.slack import visible_text
from bot.store.pruning import prune
from bot.store.tables import Report, Run
from tests.feedback.reporting import age_by
from tests.repos import git
from tests.world import REPO


async def test_a_report_comes_back_as_a_proven_fix_and_praise_gets_no_reply(world):
    await world.start()
    await world.watch()
    praise, report = await world.say(story.PRAISE), await world.say(story.FIXABLE)
    receipt = visible_text(await world.reply(report, "Fixed, with proof"))
    run = await world.ended(1)

    [pull] = world.github.pulls
    proven = run.outcome["finding"]["proof"]["head"]
    assert pull.draft
    assert pull.head.startswith("loopbot/")
    assert world.github.branches(REPO)[pull.head] == proven
    assert "for item, cents in orders" in world.remote("show", f"{proven}:shop/export.py")
    for text in (receipt, pull.body):
        assert "tests/test_export_rows.py::test_every_order_is_exported" in text
        assert proven[:12] in text
        assert "6 model calls" in text
    assert report.replace(".", "") in pull.body
    assert world.member not in pull.body
    assert world.slack.reactions(world.channel, report) == ["eyes"]
    status, _ = world.slack.bot_replies(world.channel, report)
    assert "Done" in visible_text(status)
    assert not world.labels(status)
    assert not world.slack.bot_replies(world.channel, praise)
    assert not world.slack.reactions(world.channel, praise)
    assert {request.model for request in world.asked("triage")} == {"claude-haiku-5-5"}
    assert world.model.billed[-2].usage["cache_read_input_tokens"] > 0


async def test_a_stuck_agent_is_stopped_with_an_account_and_one_more_try_can_succeed(world):
    await world.start()
    await world.watch()
    report = await world.say(story.HARD)
    reply = await world.reply(report, "lack of progress")
    await world.ended(1)

    for words in ("What still fails", "test_shares_add_up", "What I tried", "ROUNDING", "Cost"):
        assert words in visible_text(reply)
    assert len(world.asked("agent")) <= 24
    assert [request.model for request in world.asked("agent") if request.step == 0] == [
        "claude-sonnet-5-6",
        "claude-opus-5-6",
    ]
    assert not world.asked("evaluator")
    assert list(world.github.branches(REPO)) == ["main"]
    assert b"test_shares_add_up" in world.slack.uploads[0].content

    fix = "def split(cents, people):\n    return [cents // people + (n < cents % people) for n in range(people)]\n"
    world.cast.agent = by_step(create_file("shop/bills.py", fix), say("The remainder is now shared out."))
    await world.click(reply, "again")
    await world.reply(report, "Fixed, with proof")
    assert "granted one more try" in world.asked("agent")[-1].first_text
    assert "already went on as R2" in await world.click(reply, "again")
    assert len(await world.rows(Run)) == 2


async def test_an_agent_that_cannot_reproduce_it_says_what_it_needs(world):
    world.cast.agent = by_step(say("It works for me.\n\nBLOCKED: which file did you export?"))
    await world.start()
    await world.watch()
    report = await world.say(story.FIXABLE)
    await world.reply(report, "which file did you export?")
    assert (await world.ended(1)).ending == "blocked"
    assert len(world.asked("agent")) == 1


async def test_with_another_remote_the_branch_is_named_and_the_reporter_is_told_once_in_their_language(world):
    world.cast.label = lambda text: story.label(text) | {"language": "de"}
    remote = world.folder / "remote.git"
    git(world.folder, "clone", "--bare", str(world.sample), str(remote))
    world.variables["GITHUB_TOKEN"] = ""
    await world.start(repos={"shop": story.sample_settings(str(remote))})
    await world.watch()
    reply = await world.reply(await world.say(story.FIXABLE), "Pushed to the branch")
    assert git(remote, "branch", "--list", "loopbot/*") in visible_text(reply)
    assert git(remote, "branch", "--list", "loopbot/*")
    assert not world.github.pulls

    await world.reply(reply["thread_ts"], "[de] I have a fix")
    await world.settled()
    await world.parts.db.transact(age_by(40))
    await prune(world.parts.db, time.time())
    await world.command("resume L1")
    assert sum("I have a fix" in text for text in world.texts()) == 1


async def test_a_rejected_push_leaves_the_patch_in_the_thread(world):
    world.github.refuse_pushes = True
    await world.start()
    await world.watch()
    await world.reply(await world.say(story.FIXABLE), "could not publish")
    await world.settled()
    assert b"for item, cents in orders" in world.slack.uploads[0].content
    [notice] = world.told()
    assert "Check its branch rules" in notice


async def test_a_failing_setup_is_told_once_and_the_report_is_fixed_after_it_is_mended(world):
    working = world.config["repos"]
    await world.start(repos={"shop": working["shop"] | {"setup": "echo no such package; exit 3"}})
    await world.watch()
    first = await world.say(story.FIXABLE)
    second = await world.say(story.FIXABLE + " Again.")
    for report in (first, second):
        assert "no such package" in visible_text(await world.reply(report, "Waiting"))
    await world.settled()
    [notice] = world.told()
    assert "setup" in notice
    assert not world.asked("agent")

    fixer = world.cast.agent
    world.cast.agent = lambda request: say("BLOCKED: no idea.") if "Again." in request.first_text else fixer(request)
    await world.start(repos=working)
    await world.reply(first, "Fixed, with proof")
    await world.reply(second, "no idea")


async def test_reports_wait_for_a_repository(world):
    world.cast.agent = by_step(story.GOOD_FIX[0], say("BLOCKED: no idea."))
    repos = world.config["repos"]
    await world.start(repos={})
    assert "no repository named shop" in await world.command("watch --repo shop")
    await world.watch()
    report = await world.say(story.FIXABLE)
    await world.posted(world.slack.dm(world.member), "which repository")
    await world.start(repos=repos)
    await world.reply(report, "no idea")
    assert "shop/export.py:1:def to_csv" in world.asked("agent")[1].last_text


async def test_open_pull_requests_hold_back_further_fixes_and_the_most_severe_goes_next(world):
    world.cast.label = lambda text: {"kind": "bug", "severity": text.split()[0], "title": text}
    await world.start(caps={"open_pull_requests": 1})
    await world.watch()
    await world.reply(await world.say("normal one"), "Fixed, with proof")
    minor, grave = await world.say("low one"), await world.say("critical one")
    for report in (minor, grave):
        await world.reply(report, "Queued behind 1 pull request")

    world.github.close(world.github.pulls[0])
    await world.command("resume L1")
    await world.reply(grave, "Fixed, with proof")
    assert len(world.slack.bot_replies(world.channel, grave)) == 2
    assert [report.ts for report in await world.rows(Report, Report.state == "waiting")] == [minor]
