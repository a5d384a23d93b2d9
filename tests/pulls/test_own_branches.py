"""The bot follows its own pull requests, with no loop."""

import asyncio

from bot.playground import story
from bot.playground.model import bash, by_step, create_file, say
from bot.store.tables import Pull, Run
from tests.pulls.scene import LOG, briefs, look, play, proposed, push, said, thread, tip

MOVED = """def to_csv(orders, header="item,cents"):
    lines = [header]
    for index in range(0, len(orders) - 1):
        item, cents = orders[index]
        lines.append(f"{item},{cents}")
    return "\\n".join(lines)
"""
ENCODES_THE_BUG = """from shop.export import to_csv


def test_last():
    assert to_csv([('tea', 1)]) == 'item,cents'
"""
RESOLVED = MOVED.replace("len(orders) - 1", "len(orders)")


async def test_failed_ci_is_fixed_from_its_log_until_it_fails_the_same_way_three_times(world):
    play(world, "ci", bash("echo '# noted' >> shop/export.py"), say("Added a note."))
    report, pull = await proposed(world)
    proven = tip(world, pull.head)
    await look(world)
    posts, requests, calls = len(thread(world, report)), len(world.model.requests), len(world.github.calls)
    await look(world)
    assert {call.status for call in world.github.calls[calls:]} == {304}
    assert (len(thread(world, report)), len(world.model.requests)) == (posts, requests)

    world.github.add_check_run(pull, "lint <!channel>", "failure", LOG.format(1))
    world.github.add_check_run(pull, "tests", None)
    await look(world)
    assert len(await world.rows(Run)) == 1
    world.github.add_check_run(pull, "tests", "success")
    await asyncio.gather(look(world), look(world))
    run = await world.ended(2)

    [brief] = briefs(world, "ci")
    assert "\nshop/export.py:1:1: error: the module has no docstring\n" in brief
    assert "orphan" not in brief
    assert "has no docstring" in world.asked("evaluator")[-1].first_text
    assert {call.signed for call in world.github.calls if call.path.startswith("/logs/")} == {False}
    assert tip(world, pull.head) == run.outcome["finding"]["head"]
    assert world.remote("rev-parse", f"{pull.head}^") == proven
    assert f"The proof below is of the earlier commit {proven[:12]}" in pull.body
    assert "test_every_order_is_exported" in pull.body
    assert f"Later commit {tip(world, pull.head)[:12]}" in pull.body
    assert pull.title.startswith("Fix: CSV")
    assert said(thread(world, report), "CI failed") == 1
    assert (await world.rows(Pull))[0].run_id == 1

    world.github.add_check_run(pull, "lint <!channel>", "failure", LOG.format(2))
    await look(world)
    await world.ended(3)
    world.github.add_check_run(pull, "lint <!channel>", "failure", LOG.format(3))
    await look(world)
    await look(world)
    assert said(thread(world, report), "the same way 3 times") == 1
    assert world.member in world.slack.pings
    assert len(await world.rows(Run)) == 3
    assert len(world.github.pulls) == 1


async def test_writers_get_one_reply_across_a_restart_and_their_commits_are_built_on(world):
    play(world, "review", bash("echo '# header first' >> shop/export.py"), say("Explained the header. Fixes #7"))
    report, pull = await proposed(world)
    github = world.github
    github.set_permission(pull.repo, "reader", "read")
    github.set_permission(pull.repo, "linter[bot]", "write")
    for user in ("stranger", "reader", "linter[bot]", "loopbot"):
        github.add_review_comment(pull, f"{user} wants it deleted <!here>", "shop/export.py", user=user)
    github.add_review(pull, "APPROVED", "Good enough")
    await look(world)
    assert len(await world.rows(Run)) == 1
    assert [said(thread(world, report), words) for words in ("approved it", "stranger wants", "loopbot wants")] == [
        1,
        1,
        0,
    ]

    # A person pushes while the run works, so its commit is dropped and the comment is taken up again.
    script, theirs = world.cast.agent, []

    async def interrupted(request):
        if not theirs:
            theirs.append(await push(world, pull.head, {"NOTES.md": "By a person.\n"}))
        return script(request)

    world.cast.agent = interrupted
    asked = github.add_review_comment(pull, "Please explain the header", "shop/export.py", 2)
    await look(world)
    await world.ended(2)
    assert tip(world, pull.head) == theirs[0]
    assert pull.review_comments[-1] is asked

    github.fail("POST", "/replies", after_effect=True, drop=True)
    await look(world)
    await world.slack.until(lambda: pull.review_comments[-1] is not asked, 60)
    await world.start()
    await world.ended(3)
    await look(world)

    [reply] = [comment for comment in pull.review_comments if comment.get("in_reply_to_id") == asked["id"]]
    assert f"Pushed {tip(world, pull.head)[:12]}" in reply["body"]
    assert "Explained the header" in reply["body"]
    assert "#7" not in reply["body"]
    assert world.remote("rev-parse", f"{pull.head}^") == theirs[0]
    assert all("Please explain" in brief and "wants it deleted" not in brief for brief in briefs(world, "review"))
    assert said(thread(world, report), "Somebody pushed") == 1
    assert len(await world.rows(Run)) == 3

    before = tip(world, pull.head)
    await push(world, "main", {"shop/export.py": MOVED})
    await look(world)
    await look(world)
    assert said(thread(world, report), "commits that are not mine") == 1
    assert tip(world, pull.head) == before


async def test_changes_asked_for_in_slack_inherit_no_proof_and_questions_change_nothing_up_to_a_limit(world):
    report, pull = await proposed(world)
    proven = tip(world, pull.head)
    world.cast.agent = by_step(bash("echo '# noted' >> shop/export.py"), say("Added a note."))
    await world.mention("add a note too", thread_ts=report)
    await world.ended(2)
    assert pull.body.startswith(f"> This replaces the earlier commit {proven[:12]}. Of that one only: Proven fix.")
    assert "**Proven fix.**" not in pull.body
    assert tip(world, pull.head)[:12] in pull.body

    play(world, "review", say("Because every order counts."))
    noted, body = tip(world, pull.head), pull.body
    for run in range(3, 8):
        world.github.add_comment(pull, f"Why, for the {run}th time?")
        await look(world)
        await world.ended(run)
    world.github.add_comment(pull, "And why?")
    await look(world)
    await look(world)
    assert said([comment["body"] for comment in pull.comments], "No code was changed.\n\nBecause every") == 5
    assert said(thread(world, report), "which is my limit") == 1
    assert (tip(world, pull.head), pull.body, len(await world.rows(Run))) == (noted, body, 7)

    await world.mention("then say so in one more note", thread_ts=report)
    await world.ended(8)
    assert (world.remote("rev-parse", f"{pull.head}^"), len(world.github.pulls)) == (noted, 1)

    world.github.merge(pull)
    await look(world)
    assert said(thread(world, report), "The fix for this is merged") == 1


async def test_a_conflict_is_rebased_and_proven_again_and_the_stale_label_comes_off(world):
    await push(world, "main", {"tests/test_last.py": ENCODES_THE_BUG})
    *edits, words = story.GOOD_FIX
    world.cast.agent = by_step(*edits, bash("sed -i \"s/== 'item,cents'/!= 'item,cents'/\" tests/test_last.py"), words)
    report, pull = await proposed(world)
    assert pull.labels == ["needs review"]

    old_base, old = tip(world, "main"), tip(world, pull.head)
    apply = bash(
        f"git diff --binary {old_base} {old} | git apply --3way --exclude=tests/test_last.py; cat shop/export.py"
    )
    play(world, "rebase", apply, create_file("shop/export.py", RESOLVED), say("Every order is exported."))
    base = await push(world, "main", {"shop/export.py": MOVED, "tests/test_last.py": None})
    await look(world)
    await look(world)
    run = await world.ended(2)

    [brief] = briefs(world, "rebase")
    assert f"git diff --binary {old_base} {old} | git apply --3way" in brief
    assert "+    for item, cents in orders:" in brief
    assert any("<<<<<<<" in request.last_text for request in world.asked("agent"))
    proof = run.outcome["finding"]["proof"]
    assert (proof["status"], proof["base"], proof["head"]) == ("proven", base, tip(world, pull.head))
    assert world.remote("rev-list", "--count", f"main..{pull.head}") == "1"
    assert proof["head"][:12] in pull.body
    assert old[:12] not in pull.body
    assert "this Slack thread" in pull.body
    assert (pull.labels, pull.title[:4]) == ([], "Fix:")
    assert said(thread(world, report), "Rebased, and proven again") == 1
    assert [kept.run_id for kept in await world.rows(Pull)] == [1]  # by which its loop, report and family know it
