import pytest

from bot.playground.slack import buttons as buttons_of
from bot.playground.slack import visible_text
from bot.slack.content import Button, Content, buttons, markdown, person, section
from bot.slack.outbox import Place, attach, post, posted_at, react, show, whisper
from tests.slack.office import says


def texts(local, channel):
    return [visible_text(message) for message in local.bot_posts(channel)]


async def test_each_key_is_said_once(local, office, thread, channel, reporter):
    for _ in range(2):
        await office.put(post, "reply", thread, says("On it"))
        await office.put(react, "eyes", channel, thread.thread_ts, "eyes")
        await office.put(whisper, "hint", thread, reporter, says("Only you"))
        await office.send(attach, "log", thread, "run.log", b"\xff\x00", "The log")
    assert texts(local, channel) == ["On it", ""]
    assert local.reactions(channel, thread.thread_ts) == ["eyes"]
    assert [(seen["user"], seen["thread_ts"]) for seen in local.ephemerals] == [(reporter, thread.thread_ts)]
    assert [(upload.content, upload.thread_ts) for upload in local.uploads] == [(b"\xff\x00", thread.thread_ts)]
    assert "data" not in (await office.row("log")).payload
    sent = local.calls_to("chat.postMessage")[0].args
    assert (sent["unfurl_links"], sent["unfurl_media"]) == ("false", "false")


async def test_changes_coalesce_and_sameness_is_free(local, office, reporter):
    assert await office.put(posted_at, "card") is None
    await office.send(show, "card", Place(reporter), says("round 0"))
    for number in range(1, 10):
        await office.put(show, "card", Place(reporter), says(f"round {number}"))
    await office.courier.drain()
    await office.send(show, "card", Place(reporter), says("round 9"))
    direct = local.dm(reporter)
    assert texts(local, direct) == ["round 9"]
    assert len(local.calls_to("chat.update")) == 1
    assert await office.put(posted_at, "card") == Place(direct, local.messages(direct)[0]["ts"])


@pytest.mark.parametrize("after_effect", [True, False])
@pytest.mark.parametrize("where", ["thread", "channel", "direct", "deleted thread"])
async def test_an_unclear_post_lands_once_and_takes_its_edit(local, office, thread, reporter, where, after_effect):
    places = {"channel": Place(thread.channel), "direct": Place(reporter)}
    place = places.get(where, thread)
    if where == "deleted thread":
        await local.delete(thread.channel, thread.thread_ts)
    local.fail("chat.postMessage", drop=True, after_effect=after_effect)
    await office.send(show, "card", place, says("working"))
    await office.put(show, "card", place, says("done"))
    await office.put(post, "answer", place, says("answer"))
    for _ in range(2):
        await office.later()
    assert texts(local, local.dm(reporter) if where == "direct" else thread.channel) == ["done", "answer"]


async def test_a_failed_look_is_no_licence_to_post(local, office, thread):
    local.fail("chat.postMessage", status=500, after_effect=True)
    await office.send(post, "reply", thread, says("once"))
    local.fail("conversations.replies", error="missing_scope")
    for _ in range(2):
        await office.later()
    assert texts(local, thread.channel) == ["once"]
    assert (await office.row("reply")).state == "sent"


@pytest.mark.parametrize("after_effect", [True, False])
async def test_an_unclear_upload_lands_once(local, office, thread, after_effect):
    local.fail("files.completeUploadExternal", status=502, after_effect=after_effect)
    await office.send(attach, "log", thread, "run.log", b"lines", "")
    await office.later()
    assert [upload.content for upload in local.uploads] == [b"lines"]
    assert (await office.row("log")).state == "sent"


@pytest.mark.parametrize("error", ["message_not_found", "cant_update_message", "edit_window_closed"])
async def test_an_impossible_edit_becomes_a_message(local, office, thread, error):
    await office.send(show, "card", thread, says("old"))
    local.fail("chat.update", error=error)
    local.fail("chat.postMessage", status=503)
    await office.send(show, "card", thread, says("new"))
    await office.later()
    await office.send(show, "card", thread, says("newer"))
    assert texts(local, thread.channel) == ["old", "newer"]


async def test_refused_blocks_keep_their_words_mentions_and_buttons(local, office, thread, reporter):
    blocks = [block for number in range(60) for block in section(f"line {number}")]
    blocks += section(person(reporter)) + buttons(Button("Stop", "stop", "1"))
    await office.send(post, "card", thread, Content(text="Card", blocks=blocks))
    (message,) = local.bot_posts(thread.channel)
    assert all(f"line {number}\n" in visible_text(message) for number in range(60))
    assert (local.pings, len(buttons_of(message))) == ([reporter], 1)


async def test_refused_markdown_is_sent_as_inert_text(local, office, thread):
    local.fail("chat.postMessage", error="invalid_blocks")
    await office.send(post, "answer", thread, markdown("**a** < b <!channel>")[0])
    assert local.bot_posts(thread.channel)[0]["text"].startswith("**a** &lt; b &lt;")
    assert local.pings == []


@pytest.mark.parametrize("editing", [False, True])
async def test_words_that_do_not_fit_continue_in_more_messages(local, office, thread, editing):
    if editing:
        await office.send(show, "card", thread, says("short"))
    words = [f"word{number}" for number in range(6000)]
    await office.send(show, "card", thread, says(" ".join(words)))
    assert " ".join(texts(local, thread.channel)).split() == words


async def test_a_closed_channel_waits_and_the_operator_hears_once(local, office, channel):
    closed = local.add_channel("closed", bot_is_member=False)
    for key in ("one", "two"):
        await office.put(post, key, Place(closed), says(key))
    await office.put(post, "notice:x", Place(local.add_channel("ops", bot_is_member=False)), says("notice"))
    await office.send(post, "other", Place(channel), says("unhindered"))
    await office.later()
    (notice,) = await office.notices()
    assert "/invite @loopbot" in notice
    assert texts(local, channel) == ["unhindered"]
    local.channels[closed].bot_is_member = True
    await office.later()
    assert texts(local, closed) == ["one", "two"]


async def test_a_revoked_token_loses_nothing(local, office, thread):
    token, local.bot_token = local.bot_token, "xoxb-another"
    await office.put(react, "eyes", thread.channel, thread.thread_ts, "eyes")
    await office.send(post, "reply", thread, says("kept"))
    (notice,) = await office.notices()
    assert "SLACK_BOT_TOKEN" in notice
    local.bot_token = token
    await office.later()
    assert (texts(local, thread.channel), local.reactions(thread.channel, thread.thread_ts)) == (["kept"], ["eyes"])


async def test_a_permanent_refusal_is_dropped_and_frees_its_thread(local, office, thread):
    local.fail("chat.postMessage", error="cannot_reply_to_message")
    await office.put(post, "first", thread, says("first"))
    await office.send(post, "second", thread, says("second"))
    row = await office.row("first")
    assert (row.state, "cannot_reply_to_message" in row.error) == ("dropped", True)
    assert texts(local, thread.channel) == ["second"]


async def test_a_file_that_may_not_be_sent_does_not_hold_up_its_thread(local, office, thread):
    local.scopes.remove("files:write")
    await office.put(attach, "log", thread, "run.log", b"lines", "")
    await office.send(post, "reply", thread, says("reply"))
    (notice,) = await office.notices()
    assert "files:write" in notice
    assert texts(local, thread.channel) == ["reply"]


async def test_a_limited_method_holds_up_no_other(local, office, thread):
    local.fail("chat.postMessage", status=429, retry_after=600)
    await office.send(post, "reply", thread, says("later"))
    for key in ("eyes", "eyes again"):
        await office.send(react, key, thread.channel, thread.thread_ts, "eyes")
        assert (await office.row(key)).state == "sent"
    row = await office.row("reply")
    assert (row.state, row.unsure_since, await office.notices()) == ("new", None, [])


async def test_whispers_reach_channels_that_the_bot_is_not_in(local, office, reporter):
    closed = local.add_channel("closed", bot_is_member=False)
    url = local._response_url(closed, reporter, "1.000001")
    for number in range(6):
        await office.send(whisper, str(number), Place(closed), reporter, says(f"hint {number}"), response_url=url)
    await office.courier.drain()
    assert [seen["text"] for seen in local.ephemerals] == [f"hint {number}" for number in range(5)]
    assert texts(local, local.dm(reporter)) == ["hint 5"]
