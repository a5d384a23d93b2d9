import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


async def refusal(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response


def section(text, **extra):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **extra}}


def markdown(text):
    return {"type": "markdown", "text": text}


def actions(*labels):
    buttons = [{"type": "button", "action_id": "go", "text": {"type": "plain_text", "text": text}} for text in labels]
    return {"type": "actions", "elements": buttons}


async def test_tokens_scopes_and_membership(slack, client):
    assert "chat:write" in (await client.auth_test()).headers["x-oauth-scopes"]
    assert (await refusal(client.auth_test(token="xoxb-wrong")))["error"] == "invalid_auth"
    public = slack.add_channel("public", bot_is_member=False)
    private = slack.add_channel("private", private=True, bot_is_member=False)
    assert (await refusal(client.conversations_history(channel=public)))["error"] == "not_in_channel"
    assert (await refusal(client.chat_postMessage(channel=private, text="hi")))["error"] == "channel_not_found"
    listed = await client.conversations_list(types="public_channel,private_channel")
    assert [channel["id"] for channel in listed["channels"]] == [public]
    slack.channels[private].bot_is_member = True
    slack.scopes.remove("groups:history")
    assert (await refusal(client.conversations_history(channel=private)))["needed"] == "groups:history"


async def test_people_groups_and_direct_messages(slack, client):
    guest, outsider = slack.add_user("guest", "guest", tz="Europe/Berlin"), slack.add_user("partner", "outsider")
    assert (await client.users_info(user=guest))["user"]["is_restricted"]
    assert (await client.users_info(user=outsider))["user"]["team_id"] != slack.team
    assert (await client.usergroups_users_list(usergroup=slack.add_group([guest])))["users"] == [guest]
    channel = slack.add_channel("general")
    assert (await client.conversations_members(channel=channel))["members"] == [guest, slack.bot_user]
    whisper = client.chat_postEphemeral(channel=channel, user=outsider, text="hi")
    assert (await refusal(whisper))["error"] == "user_not_in_channel"
    await client.chat_postMessage(channel=(await client.conversations_open(users=guest))["channel"]["id"], text="hi")
    assert [post["text"] for post in slack.bot_posts(slack.dm(guest))] == ["hi"]


async def test_history_bounds_and_pages(slack, client):
    channel, user = slack.add_channel("bugs"), slack.add_user("reporter")
    stamps = [await slack.say(channel, user, str(number)) for number in range(6)]
    replies = [await slack.say(channel, user, text, stamps[0]) for text in "abc"]
    slack.page_size = 2

    async def pages(call):
        return ["".join(message["text"] for message in page["messages"]) async for page in await call]

    assert await pages(client.conversations_history(channel=channel, oldest=stamps[1], latest=stamps[5])) == ["43", "2"]
    assert await pages(client.conversations_history(channel=channel, oldest=stamps[3], inclusive=True)) == ["43", "5"]
    assert await pages(client.conversations_replies(channel=channel, ts=stamps[0])) == ["0ab", "0c"]
    [parent] = (await client.conversations_history(channel=channel, latest=stamps[1]))["messages"]
    assert (parent["reply_count"], parent["latest_reply"], "channel" in parent) == (3, replies[-1], False)
    assert (await refusal(client.conversations_history(channel=channel, cursor="eA==")))["error"] == "invalid_cursor"
    link = (await client.chat_getPermalink(channel=channel, message_ts=replies[0]))["permalink"]
    assert f"p{replies[0].replace('.', '')}?thread_ts={stamps[0]}" in link


async def test_metadata_updates_and_reactions(slack, client):
    channel = slack.add_channel("bugs")
    for kind in ("with.dot", "plain"):
        posted = await client.chat_postMessage(
            channel=channel, text="x", metadata={"event_type": kind, "event_payload": {}}
        )
    await client.chat_update(channel=channel, ts=posted["ts"], text="y")
    for asked, expected in ((True, [True, False]), (False, [False, False])):
        history = await client.conversations_history(channel=channel, include_all_metadata=asked)
        assert ["metadata" in message for message in history["messages"]] == expected
    too_long = client.chat_update(channel=channel, ts=posted["ts"], text="x" * 4001)
    assert (await refusal(too_long))["error"] == "msg_too_long"
    reaction = {"channel": channel, "timestamp": posted["ts"], "name": "eyes"}
    await client.reactions_add(**reaction)
    assert (await refusal(client.reactions_add(**reaction)))["error"] == "already_reacted"
    assert slack.reactions(channel, posted["ts"]) == ["eyes"]


async def test_block_limits(slack, client):
    channel = slack.add_channel("bugs")
    for blocks, error in [
        ([section("x")] * 51, "invalid_blocks"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([section("")], "invalid_blocks"),
        ([section("x", emoji=True)], "invalid_blocks"),
        ([{**section("x"), "type": "header"}], "invalid_blocks"),
        ([actions("x" * 76)], "invalid_blocks"),
        ([actions("same", "id")], "invalid_blocks"),
        ([actions()], "invalid_blocks"),
        ([markdown("x" * 6001)] * 2, "invalid_blocks"),
        ([markdown("# Title\ntext\n" * 26)], "invalid_blocks"),
        ([section("x" * 3000)] * 5, "msg_blocks_too_long"),
    ]:
        assert (await refusal(client.chat_postMessage(channel=channel, text="x", blocks=blocks)))["error"] == error
    blocks = [section("a &lt; b"), markdown("**c**"), actions("Stop")]
    await client.chat_postMessage(channel=channel, text="fallback", blocks=blocks)
    assert [slack.visible_text(message) for message in slack.messages(channel)] == ["a < b\n**c**\nStop"]
    home = client.views_publish(user_id=slack.bot_user, view={"type": "home", "blocks": blocks})
    assert (await refusal(home))["error"] == "invalid_blocks"


async def test_pings_are_counted(slack, client):
    blocks = [markdown("<!subteam^S1|team>"), section("@here"), section("@everyone &lt;@U2&gt;", verbatim=True)]
    await client.chat_postMessage(channel=slack.add_channel("bugs"), text="<!channel> <@U1>", blocks=blocks)
    assert slack.pings == ["channel", "U1", "S1", "here"]


async def test_faults(slack, client):
    post = {"channel": slack.add_channel("bugs"), "text": "hi"}
    slack.fail("chat.postMessage", status=429, retry_after=7)
    slack.fail("chat.postMessage", status=502, after_effect=True)
    slack.fail("chat.postMessage", drop=True)
    assert (await refusal(client.chat_postMessage(**post))).headers["Retry-After"] == "7"
    assert not slack.messages(post["channel"])
    await refusal(client.chat_postMessage(**post))
    with pytest.raises(aiohttp.ServerDisconnectedError):
        await client.chat_postMessage(**post)
    assert len(slack.messages(post["channel"])) == 1
    assert [call.error for call in slack.calls] == ["HTTP 429", "HTTP 502", "dropped"]


async def test_files_go_up_and_come_down(slack, client):
    channel = slack.add_channel("bugs")
    ts = await slack.say(channel, slack.add_user("reporter"), "", files=[slack.add_file("a.png", b"png", stub=True)])
    file = (await client.files_info(file=slack.messages(channel)[0]["files"][0]["id"]))["file"]
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        for token, kind in ((slack.bot_token, "image/png"), ("wrong", "text/html")):
            async with session.get(file["url_private"], headers={"Authorization": f"Bearer {token}"}) as response:
                assert response.content_type == kind
    await client.files_upload_v2(channel=channel, thread_ts=ts, filename="fix.diff", content="+ fix")
    assert [(upload.name, upload.content) for upload in slack.uploads] == [("fix.diff", b"+ fix")]
    assert slack.bot_replies(channel, ts)[0]["files"][0]["name"] == "fix.diff"
