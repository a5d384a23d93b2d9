"""What a merge and a close lead to."""

from bot.playground import story
from bot.playground.model import bash, by_step, say
from bot.store.tables import Pull, Report, Run
from tests.pulls.scene import look, proposed, said, thread, tip

MERGED = "The fix for this is merged. It may not be released yet."


async def duplicate_in(world, channel, user):
    """Filed by hand, since finding duplicates has tests of its own."""
    ts = await world.say("Me too", user=user, channel=channel)
    await world.settled()

    def link(session, report):
        session.merge(report).sqlmodel_update({"kind": "bug", "state": "duplicate", "duplicate_of": 1})

    [report] = await world.rows(Report, Report.ts == ts)
    await world.parts.db.transact(lambda session: link(session, report))
    return ts


async def test_every_reporter_hears_of_the_merge_once_and_outsiders_only_after_a_click(world):
    slack = world.slack
    guest, customer = slack.add_user("guest", "guest"), slack.add_user("customer", "outsider")
    visited = slack.add_channel("visited", members=[world.member, guest])
    shared = slack.add_channel("customers", members=[world.member, customer], shared=True)
    report, pull = await proposed(world)
    for channel in (visited, shared):
        await world.watch(channel=channel)
    same_channel = await duplicate_in(world, world.channel, world.colleague)
    guests = await duplicate_in(world, visited, guest)
    customers = await duplicate_in(world, shared, customer)

    world.github.merge(pull)
    await look(world)
    await look(world)
    for ts in (report, same_channel):
        assert said(thread(world, ts), MERGED) == 1
    [for_guests] = slack.bot_replies(visited, guests)
    assert MERGED in for_guests["text"]
    assert not any(word in str(for_guests) for word in (pull.url, world.channel + ">", "export.py"))
    assert not slack.bot_posts(shared)
    assert (await world.rows(Report, Report.id == 1))[0].state == "merged"

    home = slack.dm(world.member)
    await world.click(await world.posted(home, MERGED), "tell", channel=home)
    assert said(thread(world, customers, shared), MERGED) == 1
    calls = len(world.github.calls)
    await look(world)
    assert len(world.github.calls) == calls


async def test_a_closed_one_stays_closed_and_makes_room_though_another_cannot_be_read(world):
    world.cast.label = lambda text: {"kind": "bug", "severity": "normal", "title": text}
    report, pull = await proposed(world, caps={"open_pull_requests": 2})
    lost = Pull(id=0, repo="shop", branch="loopbot/lost", run_id=1, head="0" * 40, number=99, state="open")
    renamed = Pull(id=-1, repo="old", branch="loopbot/old", run_id=1, head="0" * 40, number=98, state="open")
    await world.parts.db.transact(lambda session: session.add_all([lost, renamed]))
    waiting = await world.say(story.HARD.replace("loses a cent", "is wrong"))
    await world.reply(waiting, "Queued behind")

    head = tip(world, pull.head)
    world.github.add_check_run(pull, "lint", "failure")
    world.github.close(pull)
    await look(world)
    assert said(thread(world, report), "closed without being merged") == 1
    assert not said(thread(world, report), MERGED)
    assert (await world.rows(Report, Report.id == 1))[0].state == "closed"
    assert [run.report_id for run in await world.rows(Run)] == [1, 2]
    assert (pull.state, tip(world, pull.head)) == ("closed", head)
    assert said(world.told(), "denies access") == said(world.told(), "no repository named old") == 1

    short = {"ending": "capped", "outcome": {"accepted": False}}
    await world.parts.db.transact(lambda session: session.get_one(Run, 1).sqlmodel_update(short))
    assert "is closed" in await world.command("again R1")


async def test_a_fix_that_a_mention_finishes_is_the_reports_fix(world):
    world.cast.agent = by_step(bash("echo '# begun' >> shop/export.py"), say("No test yet."))
    await world.start(caps={"rounds": 1})
    await world.watch()
    report = await world.say(story.FIXABLE)
    assert (await world.ended(1)).ending == "capped"
    world.cast.agent = by_step(bash("echo '# finished' >> shop/export.py"), say("Finished."))
    await world.mention("finish it without a test", thread_ts=report)
    await world.ended(2)
    assert [row.state for row in await world.rows(Report)] == ["proposed"]

    world.github.merge(world.github.pulls[0])
    await look(world)
    await world.say("It is still broken", thread_ts=report)
    await world.reply(report, "I have reopened the report")
