import asyncio

import pytest
from aiohttp import web

from bot import limits
from bot.errors import LoopbotError, UsageError
from bot.playground.server import LocalServer
from bot.playground.slack import LocalSlack
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.files import download
from bot.slack.history import history, replies
from bot.slack.messages import read_file


async def test_history_survives_small_pages_limits_and_stale_cursors(local, slack, channel, reporter):
    local.page_size = 15
    said = [await local.say(channel, reporter, f"report {number}") for number in range(70)]
    faults = [{"status": 429, "retry_after": 0}, {"error": "invalid_cursor"}, {"status": 503}]
    seen = []
    async for messages in history(slack, channel, said[0], said[-1]):
        seen += [message.ts for message in messages]
        if faults:
            local.fail("conversations.history", **faults.pop(0))
    assert not faults
    assert sorted(seen) == said[1:-1]


async def test_replies_come_once_and_in_order(local, slack, channel, reporter):
    local.page_size = 15
    parent = await local.say(channel, reporter, "parent")
    said = [await local.say(channel, reporter, f"reply {number}", parent) for number in range(40)]
    assert [message.ts for message in await replies(slack, channel, parent)] == [parent, *said]
    assert [message.ts for message in await replies(slack, channel, parent, said[9])] == said[10:]
    assert [message.ts for message in await replies(slack, channel, parent, "0")] == said
    assert await replies(slack, channel, "1.000001") == []


async def test_standings(local, slack):
    directory = Directory(slack)
    for kind in ("admin", "member", "guest", "outsider", "bot"):
        assert (await directory.person(local.add_user(kind, kind))).standing == kind
    for flag in ("deleted", "is_stranger"):
        user = local.add_user("admin", "admin")
        local.users[user][flag] = True
        assert (await directory.person(user)).standing == "outsider"
    assert (await directory.person("U0NOBODY")).standing == "outsider"


async def test_look_ups_share_one_call_and_failures_are_not_kept(local, slack, reporter):
    directory = Directory(slack)
    local.fail("users.info", status=503)
    with pytest.raises(LoopbotError):
        await directory.person(reporter)
    people = await asyncio.gather(*(directory.person(reporter) for _ in range(20)))
    assert {*people, await directory.person(reporter)} == {people[0]}
    assert len(local.calls_to("users.info")) == 2


async def test_an_invitation_or_a_new_channel_is_seen_at_once(local, slack):
    directory = Directory(slack)
    hidden = local.add_channel("hidden", private=True, bot_is_member=False)
    unseen = await directory.channel(hidden)
    assert (unseen.private, unseen.joined, await directory.find_channel("#Hidden")) == (True, False, None)
    local.channels[hidden].bot_is_member = True
    assert (await directory.find_channel("#Hidden")).joined
    local.channels[hidden].shared = True
    assert not (await directory.channel(hidden)).shared
    assert (await directory.channel(hidden, fresh=True)).shared


@pytest.mark.parametrize("size", [3, 45])
async def test_guests_and_groups(local, slack, size):
    local.page_size = 15
    directory = Directory(slack)
    members = [local.add_user(f"member{number}") for number in range(size)]
    guest = local.add_user("guest", "guest")
    assert not await directory.has_guests(local.add_channel("staff", members=members))
    assert await directory.has_guests(local.add_channel("open", members=[*members, guest]))
    assert await directory.group(local.add_group(members)) == set(members)
    with pytest.raises(UsageError, match="no user group"):
        await directory.group("S0NONE")


async def test_a_big_channel_costs_one_list_and_a_look_at_newcomers():
    async with LocalSlack() as local, Slack(local.bot_token, local.api_url) as slack:
        directory = Directory(slack)
        members = [local.add_user(f"member{number}") for number in range(300)]
        assert not await directory.has_guests(local.add_channel("staff"))
        local.add_user("guest", "guest")
        assert await directory.has_guests(local.add_channel("open"))
        assert (len(local.calls_to("users.list")), len(local.calls_to("users.info"))) == (1, 1)
        local.add_group(members[:2])
        assert await directory.group("@Group-1") == set(members[:2])


@pytest.mark.parametrize("stub", [False, True])
@pytest.mark.parametrize("name", ["trace.txt", "page.html"])
async def test_download(local, slack, name, stub):
    assert await download(slack, read_file(local.add_file(name, b"<html>", stub=stub))) == b"<html>"


@pytest.mark.parametrize("name", ["shot.png", "page.html"])
async def test_the_login_page_is_not_the_file(local, slack, name):
    local.scopes.remove("files:read")
    with pytest.raises(LoopbotError, match=f"{name}.*files:read"):
        await download(slack, read_file(local.add_file(name, b"content")))


@pytest.mark.parametrize("declared", [1, limits.DOWNLOAD + 1])
async def test_a_large_file_is_refused_whatever_it_declares(local, slack, declared):
    with pytest.raises(LoopbotError, match=r"dump\.log is larger than 20 MB"):
        await download(slack, read_file(local.add_file("dump.log", bytes(limits.DOWNLOAD + 1), size=declared)))


class Elsewhere(LocalServer):
    visits = 0

    def routes(self):
        return [web.get("/file", self.visit)]

    def describe(self):
        return f"{self.visits} visits"

    async def visit(self, _):
        self.visits += 1
        return web.Response()


class RedirectingSlack(LocalSlack):
    def routes(self):
        return [*super().routes(), web.get("/moved", self.moved)]

    async def moved(self, request):
        raise web.HTTPFound(request.query["to"])


async def test_redirects_are_followed_only_within_slack():
    async with Elsewhere() as elsewhere, RedirectingSlack() as local, Slack(local.bot_token, local.api_url) as slack:
        file = read_file(local.add_file("trace.txt", b"trace"))
        assert await download(slack, file.model_copy(update={"url": f"{local.url}/moved?to={file.url}"})) == b"trace"
        for url in (f"{elsewhere.url}/file", f"{local.url}/moved?to={elsewhere.url}/file"):
            with pytest.raises(LoopbotError, match=r"trace\.txt is not stored in Slack"):
                await download(slack, file.model_copy(update={"url": url}))
        assert elsewhere.visits == 0
