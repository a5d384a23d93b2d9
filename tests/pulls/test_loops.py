"""/loop watch, on the bot's pull requests and on other people's."""

from bot.playground.model import bash, say
from bot.store.tables import Loop, Run
from tests.pulls.scene import LOG, look, play, push, reached, said, thread, tip
from tests.world import REPO


async def theirs(world, branch="feature"):
    await push(world, branch, {f"shop/{branch}.py": "SIZE = 1\n"})
    return world.github.add_pull(REPO, branch)


async def watch(world, pull, words="", **options):
    return await world.command(f"5m watch <{pull.url}> {words}", name="/loop", **options)


async def test_anothers_pull_request_is_only_reported_on_until_it_is_merged(world):
    pull, github = await theirs(world), world.github
    await world.start()
    for address, cause in (
        (f"{github.url}/example/other/pull/1", "not a configured repository"),
        (f"https://elsewhere.example/{REPO}/pull/1", "not a configured repository"),
        (f"{github.url}/{REPO}/pull/9", "has no pull request #9"),
    ):
        assert cause in await world.command(f"5m watch <{address}>", name="/loop")
    assert "Give its address" in await world.command("5m watch PR #1", name="/loop")
    assert not await world.rows(Loop)

    typed = pull.url.removeprefix("http://")  # Slack makes a link of it
    await world.command(f"5m watch <{pull.url}|{typed}> but don't fix it", name="/loop")
    await world.command("run L1")
    posts = len(world.texts())
    await world.command("run L1")
    assert len(world.texts()) == posts

    github.add_status(pull, "coverage", "failure", "Dropped to 70% <@U123>")
    github.add_check_run(pull, "lint", "failure", LOG.format(1))
    github.add_review(pull, "CHANGES_REQUESTED", "<!channel> see <https://evil.example|the docs>")
    await world.command("run L1")
    await world.command("run L1")
    [news] = world.texts()[posts:]
    assert all(words in news for words in ("coverage", "lint", "asked for changes", "<!channel> see"))
    assert set(world.slack.pings) <= {world.member}

    github.add_status(pull, "coverage", "success")
    github.fail("GET", "/check-runs", 2, status=403, message="Resource not accessible by personal access token")
    await world.command("run L1")
    await world.command("run L1")
    assert (said(world.texts(), "CI unknown"), said(world.texts(), "CI passed")) == (1, 0)
    github.add_check_run(pull, "lint", "success")

    github.merge(pull)
    await world.command("run L1")
    assert "was merged, so L1 has ended" in world.texts()[-1]
    assert (await world.rows(Loop))[0].state == "stopped"
    assert "already merged" in await watch(world, pull)
    assert not world.model.requests


async def test_when_asked_the_fix_is_a_draft_onto_their_branch_but_never_onto_a_fork(world):
    play(world, "ci", bash("echo '# noted' >> shop/feature.py"), say("Added a note."))
    pull, fork = await theirs(world), await theirs(world, "forked")
    fork.fork, head = "stranger/shop", tip(world, "feature")
    await world.start()
    for each in (pull, pull, fork):
        await watch(world, each, "and fix it")
        world.github.add_check_run(each, "lint", "failure", LOG.format(1))
    for loop in ("L1", "L2", "L3"):
        await world.command(f"run {loop}")
    await world.ended(1)
    for loop in ("L1", "L2", "L3"):
        await world.command(f"run {loop}")

    [draft] = world.github.pulls[2:]
    assert (draft.draft, draft.base, draft.head[:8]) == (True, "feature", "loopbot/")
    assert world.remote("rev-parse", f"{draft.head}^") == head == tip(world, "feature")
    assert said(world.texts(), "needs a person. It comes from a fork") == 1
    assert len(await world.rows(Run)) == 1


async def test_a_loop_on_the_bots_own_pull_request_doubles_nothing(world):
    play(world, "ci", bash("echo '# noted' >> shop/export.py"), say("Added a note."))
    report, pull = await reached(world)
    await watch(world, pull, "and fix it")
    [loop] = await world.rows(Loop, Loop.kind == "pull")
    world.github.add_check_run(pull, "lint", "failure", LOG.format(1))
    await world.command(f"run L{loop.id}")
    assert len(await world.rows(Run)) == 2
    await look(world)
    await world.ended(2)
    world.github.add_check_run(pull, "lint", "success")
    await world.command(f"run L{loop.id}")
    await look(world)
    assert [said(world.texts(), words) for words in ("CI failed", "CI passed")] == [1, 1]
    assert said(thread(world, report), "CI passed") == 1
    assert (len(await world.rows(Run)), len(world.github.pulls)) == (2, 1)
