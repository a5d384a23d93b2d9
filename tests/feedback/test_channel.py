"""A real channel is not one clean bug per message."""

from bot.feedback.echoes import FOR_A_BOT
from bot.playground.model import answer_json, in_order
from bot.playground.slack import visible_text
from bot.store.tables import Attachment, Entry, Inbox, Outbox, Report, Run, Steer
from tests.feedback.reporting import by_words, fixes, report_at, send
from tests.pulls.scene import push
from tests.web import rows
from tests.world import PATIENCE


def kinds(request):
    return [block["type"] for block in request.messages[0]["content"]]


async def test_messages_in_a_row_make_one_report_and_a_deleted_one_is_stopped_and_forgotten(held):
    held.cast.label = by_words(zebra={"continues": True}, safari={"continues": True})
    await held.start()
    await held.watch()
    first = await send(held, "hello, quokka here")
    second = await send(held, "the zebra page is blank", files=[held.picture()])
    assert "<before>\nhello" in held.asked("triage")[1].first_text
    assert "image" in kinds(held.asked("triage")[1])
    [run] = await fixes(held)
    assert run.spec["task"].startswith("hello, quokka here\n\nthe zebra page is blank")
    assert "image" in kinds((await held.slack.until(lambda: held.asked("agent"), PATIENCE))[0])

    third = await send(held, "only in Safari")
    assert [steer.text for steer in await held.rows(Steer)] == ["only in Safari"]
    await send(held, "Lunch?")
    assert (len(await fixes(held)), len(await held.rows(Steer))) == (1, 1)

    rebase = rows.run("quokka", held.channel, repo=run.repo, reason="")
    rebase.spec |= {"title": "Fix", "branch": run.spec["branch"], "skill": "rebase"}
    await rows.store(held, rebase)
    for ts in (third, second, first):
        await held.slack.delete(held.channel, ts)
        await held.settled()
    assert (await held.ended(1)).ending == "stopped"
    assert "was deleted" in await held.command("again R1")
    assert (await report_at(held, first)).state == "deleted"
    kept = str([await held.rows(table) for table in (Report, Run, Entry, Steer, Inbox, Outbox, Attachment)])
    assert not [word for word in ("quokka", "zebra", "Safari", "base64") if word in kept]


async def test_two_bugs_in_one_message_get_two_fixes_and_a_member_can_take_them(held):
    held.cast.label = by_words(export={"title": "Export is short", "also": [{"title": "Logo is upside down"}]})
    await held.start()
    await held.watch()
    ts = await send(held, "The export is short, and the logo is upside down")
    one, other = await fixes(held)
    assert one.spec["branch"] != other.spec["branch"]
    for run, title in ((one, "Export is short"), (other, "Logo is upside down")):
        assert f"only this one: {title}" in run.spec["task"]
        await held.reply(ts, title)
    assert not held.asked("duplicates")

    await send(held, "Thanks, I'll take this one.", held.colleague, thread_ts=ts)
    assert [(await held.ended(run.id)).ending for run in (one, other)] == ["stopped"] * 2
    assert [report.state for report in await held.rows(Report)] == ["taken"] * 2

    await held.command(f"bug {one.report_id}")
    assert "R3 has worked on its branch since" in await held.command(f"again R{one.id}")
    await send(held, "I'll take this.", thread_ts=ts)  # from its reporter, whose other replies steer
    assert (await held.rows(Run, Run.id == 3))[0].stopped_by


async def test_a_vague_report_gets_one_question_and_a_guests_answer_is_covered_by_the_click(held):
    guest = held.slack.add_user("guest", "guest")
    held.slack.channels[held.channel].members.append(guest)
    vague = {"question": "Quelle page ? https://example.com/x", "language": "fr"}
    held.cast.label = by_words(facture={"language": "fr"}, marche=vague, slow={"large": True})
    await held.start()
    await held.watch()
    mine, theirs = await send(held, "ça ne marche pas"), await send(held, "rien ne marche", guest)
    question = await held.reply(theirs, "Quelle page ? [fr] Reply in this thread")
    stale = question["blocks"][-1]["elements"][0]["value"]
    assert not await fixes(held)

    await send(held, "La facture est vide", thread_ts=mine)
    [run] = await fixes(held)
    assert run.spec["task"] == "ça ne marche pas\n\nLa facture est vide"

    await send(held, "je ne sais pas", guest, thread_ts=theirs)
    [asking] = held.slack.bot_replies(held.channel, theirs)
    for words in ("not sure what goes wrong", "cannot direct me", "je ne sais pas"):
        assert words in visible_text(asking)
    assert "added to" in await held.command(stale)
    await held.click(asking, "fix")
    assert "je ne sais pas" in (await fixes(held))[1].spec["task"]

    large = await held.reply(await send(held, "Everything is slow"), "too large")
    assert "Fix it" in held.labels(large)
    assert len(await fixes(held)) == 2


async def test_urgent_reports_go_privately_to_a_person_and_triage_is_corrected_both_ways(held):
    held.cast.label = by_words(
        strangers={"urgent": True, "continues": True},
        invoices={"urgent": True},
        blank={},
        search={},
        wish={"kind": "feature"},
    )
    await held.start(access={"urgent": held.admin})
    await held.watch()
    hole = await send(held, "I can read other people's invoices", held.colleague)
    await held.slack.edit(held.channel, hole, "The page is blank")
    await held.settled()
    [alarm] = held.told(held.admin)
    assert "security problem" in alarm
    assert "page is blank" in alarm
    assert not held.slack.bot_replies(held.channel, hole) + held.slack.reactions(held.channel, hole)
    assert not await fixes(held)

    await send(held, "Search shows too much")
    await send(held, "even the orders of strangers")
    assert (await held.ended(1)).ending == "stopped"
    assert len(held.told(held.admin)) == 2

    wish = await send(held, "I wish the total added up", held.admin)
    await held.command("reports")
    await held.click(held.slack.ephemerals[-1], "bug")
    assert (await fixes(held))[-1].spec["task"] == "I wish the total added up"
    await held.mention("notbug", thread_ts=wish)
    assert (await held.ended(2)).ending == "stopped"
    corrected = await report_at(held, wish)
    assert (corrected.kind, corrected.state) == ("other", "dismissed")


async def test_a_question_is_answered_only_from_a_source_and_never_to_outsiders_unasked(world):
    def answer(quote):
        world.cast.sources = in_order(
            answer_json({"answers": [{"question": 1, "source": 1, "quote": quote, "answer": "Under Settings."}]})
        )

    await push(world, "main", {"README.md": "# Passwords\n\nPasswords are changed under Settings.\n"})
    guest = world.slack.add_user("guest", "guest")
    customers = world.slack.add_channel("customers", members=[world.member, guest])
    world.cast.label = lambda text: {"kind": "question"}
    await world.start()
    await world.watch()
    await world.watch(channel=customers)

    unknown = await send(world, "Refund window?")
    assert not world.asked("sources")
    answer("Passwords never expire.")
    invented = await send(world, "Do passwords expire?")
    assert not world.slack.bot_replies(world.channel, unknown) + world.slack.bot_replies(world.channel, invented)

    answer("Passwords are changed under Settings.")
    await world.reply(await send(world, "Where are passwords changed?"), "README.md")
    outside = await send(world, "Where are passwords changed?", guest, customers)
    assert not world.slack.bot_replies(customers, outside)
    direct = world.slack.dm(world.member)
    await world.click(await world.posted(direct, "I would say"), "tell", channel=direct)
    await world.reply(outside, "Under Settings.", customers)

    await send(world, "Refunds take thirty days.", world.colleague, thread_ts=unknown)
    answer("Refunds take thirty days.")
    assert unknown.replace(".", "") in str(await world.reply(await send(world, "How long do refunds take?"), "Source"))


async def test_a_bot_that_reposts_every_reply_cannot_keep_it_going(world):
    world.cast.label = lambda text: {"kind": "bug", "title": "Form"}
    await world.start()
    await world.watch()
    card = {"subtype": "bot_message", "bot_id": "B1", "attachments": [{"text": "Export is short"}]}
    reply = await world.reply(await world.slack.say(world.channel, None, "", **card), "cannot direct me")
    for text in (reply["text"], visible_text(reply)):
        assert not world.slack.bot_replies(world.channel, await send(world, f"Mirror: {text}", bot_id="B2"))
    assert len(world.model.requests) == 1

    reworded = [await world.say(f"n{n}", world.colleague, live=False, bot_id="B3") for n in range(FOR_A_BOT + 2)]
    await world.command("run L1")
    assert sum(bool(world.slack.bot_replies(world.channel, ts)) for ts in reworded) == FOR_A_BOT
    assert sum(bool(world.slack.reactions(world.channel, ts)) for ts in reworded) == FOR_A_BOT
    await world.posted(world.slack.dm(world.member), "stopped replying")
    await world.command("reports")
    await world.click(world.slack.ephemerals[-1], "review")
    assert "Fix it" in world.labels(world.slack.ephemerals[-1])
