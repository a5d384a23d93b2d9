import pytest

from bot.errors import Unavailable, UsageError
from bot.playground.slack import LocalSlack
from bot.slack.client import OutcomeUnknown, Slack, SlackRefused


async def test_it_knows_who_it_is(local, slack):
    assert (slack.me.user, slack.me.bot, slack.me.team) == (local.bot_user, local.bot_id, local.team)
    assert slack.me.scopes == local.scopes


@pytest.mark.parametrize("token", ["xoxb-wrong", "xapp-playground-dummy"])
async def test_a_wrong_token_names_the_setting_and_not_itself(local, token):
    with pytest.raises(UsageError, match=r"SLACK_BOT_TOKEN.*OAuth & Permissions") as caught:
        async with Slack(token, local.api_url):
            pass
    assert token not in str(caught.value)


async def test_a_slack_that_went_away_was_certainly_not_reached():
    async with LocalSlack() as local:
        pass
    with pytest.raises(Unavailable, match="cannot be reached") as caught:
        async with Slack(local.bot_token, local.api_url):
            pass
    assert not isinstance(caught.value, OutcomeUnknown)


async def test_a_limited_method_rests_and_the_others_go_on(local, slack, channel):
    local.fail("chat.postMessage", status=429, retry_after=90)
    for _ in range(2):
        with pytest.raises(Unavailable) as caught:
            await slack.call("chat.postMessage", channel=channel, text="hello")
        assert 30 < caught.value.retry_after <= 90
    assert len(local.calls_to("chat.postMessage")) == 1
    assert (await slack.call("conversations.info", channel=channel))["channel"]["name"] == "feedback"


@pytest.mark.parametrize("fault", [{"status": 502}, {"error": "internal_error"}, {"drop": True}])
async def test_an_unclear_failure_is_said_to_be_and_is_not_repeated(local, slack, channel, fault):
    local.fail("chat.postMessage", after_effect=True, **fault)
    with pytest.raises(OutcomeUnknown):
        await slack.call("chat.postMessage", channel=channel, text="hello")
    assert len(local.bot_posts(channel)) == 1


async def test_refusals_name_their_remedy(local, slack, channel):
    with pytest.raises(SlackRefused, match="/invite @loopbot") as refused:
        await slack.call("chat.postMessage", channel=local.add_channel("other", bot_is_member=False), text="hello")
    assert refused.value.code == "not_in_channel"
    local.scopes.remove("chat:write")
    with pytest.raises(Unavailable, match="chat:write") as lacking:
        await slack.call("chat.postMessage", channel=channel, text="hello")
    assert lacking.value.needs_operator


async def test_permalinks_are_the_ones_slack_gives(local, slack, channel, reporter):
    parent = await local.say(channel, reporter, "parent")
    for ts in (parent, await local.say(channel, reporter, "reply", parent)):
        given = await slack.call("chat.getPermalink", channel=channel, message_ts=ts)
        assert slack.permalink(channel, ts, parent) == given["permalink"]


@pytest.mark.parametrize(
    ("address", "owned"),
    [
        ("https://files.slack.com/a", True),
        ("http://files.slack.com/a", False),
        ("https://files.slack.com.example.invalid/a", False),
        ("https://notslack.com/a", False),
        ("https://slack.com@example.invalid/a", False),
        ("http://[", False),
    ],
)
def test_which_addresses_are_slacks(address, owned):
    assert Slack("xoxb-dummy", "http://127.0.0.1:1/api/").owns(address) is owned
