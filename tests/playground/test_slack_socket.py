import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from bot.playground.slack import LocalSlack

STOP = {"type": "button", "action_id": "stop", "value": "7", "text": {"type": "plain_text", "text": "Stop"}}
CARD = [{"type": "actions", "elements": [STOP]}]


@pytest.fixture
async def app(slack):
    app = AsyncApp(client=AsyncWebClient(slack.bot_token, base_url=slack.api_url), request_verification_enabled=False)
    handler = AsyncSocketModeHandler(app, slack.app_token, ping_interval=0.1)
    await handler.connect_async()
    await slack.connected()
    yield app
    await handler.close_async()


@pytest.fixture
def heard(app):
    events = []

    @app.event("message")
    @app.event("app_mention")
    async def listen(event):
        events.append(event)

    return events


async def test_events_arrive_as_slack_sends_them(slack, app, heard):
    channel, user = slack.add_channel("bugs"), slack.add_user("reporter")
    await slack.say(slack.add_channel("elsewhere", bot_is_member=False), user, "unheard")
    await slack.say(channel, user, "only stored", live=False)
    ts = await slack.say(channel, user, f"<@{slack.bot_user}> hello")
    await app.client.chat_postMessage(channel=channel, thread_ts=ts, text="hi")
    await slack.delete(channel, ts)
    await slack.all_acked()

    sent = [envelope["payload"]["event"] for envelope in slack.sockets.sent]
    kinds = [event.get("subtype", event["type"]) for event in sent]
    assert kinds == ["message", "app_mention", "message", "message_changed", "message_changed"]
    assert (sent[2]["bot_id"], sent[4]["message"]["subtype"]) == (slack.bot_id, "tombstone")
    assert len(slack.acks) == 5
    await slack.until(lambda: sent[1] in heard)
    assert sent[2] not in heard


async def test_an_unacked_event_is_retried_and_then_lost(slack, app):
    slack.sockets.ack_timeout = 0.02
    await slack.say(slack.add_channel("bugs"), slack.add_user("reporter"), "no listener matches")
    await slack.until(lambda: slack.sockets.lost)
    assert [envelope["retry_attempt"] for envelope in slack.sockets.sent] == [0, 1, 2, 3]


@pytest.mark.parametrize("trouble", [LocalSlack.refresh_socket, LocalSlack.drop_socket, LocalSlack.silence_socket])
async def test_events_between_sockets_are_lost(slack, heard, trouble):
    channel, user = slack.add_channel("bugs"), slack.add_user("reporter")
    await trouble(slack)
    ts = await slack.say(channel, user, "in the gap")
    assert len(slack.sockets.lost) == 1
    await slack.connected()
    await slack.redeliver(channel, ts)
    assert (await slack.until(lambda: heard))[0]["ts"] == ts


async def test_commands_clicks_and_response_urls(slack, app):
    channel, user = slack.add_channel("bugs"), slack.add_user("member")
    statuses = []

    @app.command("/loopbot")
    async def show(ack, command):
        await ack(text=command["text"], blocks=CARD)

    @app.action("stop")
    async def stop(ack, action, respond):
        await ack()
        statuses.extend([(await respond(f"Stopped {action['value']}")).status_code for _ in range(6)])

    answer = await slack.command(channel, user, "/loopbot", "list")
    assert answer["text"] == "list"
    with pytest.raises(LookupError):
        await slack.click(channel, answer["ts"], slack.add_user("bystander"), "stop")
    await slack.click(channel, answer["ts"], user, "stop")
    assert await slack.until(lambda: statuses) == [200] * 5 + [404]
    assert [slack.visible_text(message) for message in slack.ephemerals] == ["Stopped 7"]

    ts = (await app.client.chat_postMessage(channel=channel, text="card", blocks=CARD))["ts"]
    await slack.click(channel, ts, user, "stop")
    await slack.until(lambda: slack.visible_text(slack.messages(channel)[0]) == "Stopped 7")


async def test_the_home_tab(slack, app):
    user, pressed = slack.add_user("member"), []

    @app.event("app_home_opened")
    async def publish(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": CARD})

    @app.action("stop")
    async def stop(ack, action):
        pressed.append(action["value"])
        await ack()

    await slack.open_home(user)
    await slack.until(lambda: slack.homes)
    await slack.click_home(user, "stop")
    assert pressed == ["7"]
