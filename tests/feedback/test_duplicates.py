"""One bug gets one fix, however many report it."""

import asyncio

from bot.playground.model import answer_json, in_order, refusal, say
from bot.playground.slack import visible_text
from bot.store.tables import Report
from bot.triage.desk import Desk
from tests.feedback.reporting import by_words, fixes, report_at, same_title, send, set_state

LABELS = by_words(
    ausfuhr={"title": "Export drops a row", "language": "de"},
    export={"title": "Export drops a row"},
    login={"title": "Login drops a letter"},
    dark={"kind": "feature", "title": "Dark mode"},
)


async def test_reports_that_arrive_together_on_two_workers_get_one_fix_and_requests_are_grouped(held):
    held.cast.label, held.cast.same = LABELS, same_title
    in_one_batch = [await held.say(text, live=False) for text in ("export a", "export b", "dark a", "dark b")]
    await held.start()
    parts = held.parts
    second_worker = asyncio.create_task(Desk(parts.db, parts.config, parts.model, parts.prompts).run())
    await held.watch()
    together = await asyncio.gather(*(held.say(f"login {number}") for number in range(6)))
    runs = await fixes(held)
    second_worker.cancel()

    assert [run.spec["title"] for run in runs] == ["Fix: Export drops a row", "Fix: Login drops a letter"]
    first, again, wish, wished_again = [await report_at(held, ts) for ts in in_one_batch]
    assert (again.duplicate_of, wished_again.duplicate_of) == (first.id, wish.id)
    assert {(await report_at(held, ts)).duplicate_of for ts in together} == {None, runs[1].report_id}
    assert not held.slack.bot_replies(held.channel, wished_again.ts)
    told = await held.reply(again.ts, "reported already")
    assert first.ts.replace(".", "") in str(told)

    await held.click(told, "apart")
    assert (await fixes(held))[-1].report_id == again.id


async def test_a_duplicate_is_told_in_its_language_names_no_private_channel_and_outlives_the_first(held):
    held.cast.label, held.cast.same = LABELS, same_title
    private = held.slack.add_channel("secret-plans", private=True, members=[held.member])
    await held.start()
    await held.watch("--fix ask", private)
    await held.watch("--fix ask")
    first = await send(held, "export is short", channel=private)
    assert len(held.model.requests) == 1

    await held.start()  # the index is loaded anew from the tables
    second, third = [await send(held, f"Die Ausfuhr ist zu kurz ({n})") for n in (1, 2)]
    told = await held.reply(second, "[de] Thanks. This has been reported already")
    assert private not in str(told)
    assert len(held.asked("translation")) == 1

    await held.slack.delete(private, first)
    await held.reply(second, "Shall I try")
    await held.settled()
    assert (await report_at(held, third)).duplicate_of == (await report_at(held, second)).id


async def test_a_model_that_fails_or_names_a_stranger_merges_only_the_same_words(held):
    held.cast.label, held.cast.duplicates = LABELS, in_order(refusal())
    await held.start()
    await held.watch("--fix off")
    for text in ("export is short", "export is short", "export is empty", "dark mode"):
        await send(held, text)
    held.cast.duplicates = in_order(answer_json({"duplicates": [{"report": 5, "repeats": 4}]}))
    await send(held, "export is slow")
    assert {row.id: row.duplicate_of for row in await held.rows(Report) if row.duplicate_of} == {2: 1}


async def test_still_broken_reopens_a_merged_report_and_a_later_repeat_of_a_merged_one_is_news(held):
    held.cast.label, held.cast.same = LABELS, same_title
    held.cast.agent = in_order(say("BLOCKED: no idea."))
    await held.start()
    await held.watch()
    first, second = await send(held, "export is short"), await send(held, "export is short too", held.colleague)
    before = await held.ended(1)
    await set_state(held, first, "proposed")
    await send(held, "Still broken.", thread_ts=first)
    await held.reply(first, "still waits for review")

    await set_state(held, first, "merged")
    await send(held, "Thanks! When is it released?", thread_ts=first)
    assert len(await fixes(held)) == 1
    held.cast.follow_up = in_order(answer_json({"still_broken": True}))
    log = held.slack.add_file("log.txt", b"2 of 3 rows written")
    await send(held, "Same with the new build", held.colleague, thread_ts=second, files=[log])
    await held.reply(second, "reopened")
    after = await held.ended(2)
    assert after.report_id == before.report_id
    assert after.spec["branch"] != before.spec["branch"]
    for evidence in ("export is short", "Same with the new build", "2 of 3 rows written", "merged earlier"):
        assert evidence in held.asked("agent")[-1].first_text
    assert sum("Fixing" in visible_text(reply) for reply in held.slack.bot_replies(held.channel, first)) == 2

    await set_state(held, first, "merged")
    news = await send(held, "export is short, yet again")
    assert (await fixes(held))[-1].report_id == (await report_at(held, news)).id

    await held.ended(3)
    await held.command("unwatch")
    held.cast.follow_up, calls = in_order(answer_json({})), len(held.model.requests)
    await send(held, "Is it out yet?", thread_ts=first)
    assert len(held.model.requests) == calls
