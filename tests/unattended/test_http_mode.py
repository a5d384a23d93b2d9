"""Slack's HTTP mode."""

import hashlib
import hmac
import json
import time
from urllib.parse import urlencode

import aiohttp

from bot.playground import story
from bot.store.tables import Loop, Report

SECRET = "a-signing-secret-for-the-tests"


def signed(body, secret=SECRET, age=0):
    moment = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"v0:{moment}:{body}".encode(), hashlib.sha256).hexdigest()
    kind = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
    return {"X-Slack-Request-Timestamp": moment, "X-Slack-Signature": f"v0={digest}", "Content-Type": kind}


async def test_signed_requests_are_handled_once_and_others_not_at_all(world):
    world.variables |= {"SLACK_APP_TOKEN": "", "SLACK_SIGNING_SECRET": SECRET}
    await world.start()
    async with aiohttp.ClientSession(world.bot.url) as http:

        async def send(body, headers=None):
            async with http.post("/slack/events", data=body, headers=headers or signed(body)) as response:
                return response.status, await response.text()

        status, text = await send(json.dumps({"type": "url_verification", "challenge": "prove-it"}))
        assert (status, "prove-it" in text) == (200, True)

        fields = {
            "command": "/loopbot",
            "user_id": world.member,
            "channel_id": world.channel,
            "team_id": world.slack.team,
        }
        watch = urlencode(fields | {"text": "watch --fix off", "trigger_id": "1"})
        for headers in (
            signed(watch, "wrong"),
            signed(watch, age=600),
            {"Content-Type": "text/plain"},
            signed(watch) | {"X-Slack-Request-Timestamp": "soon"},
        ):
            assert (await send(watch, headers))[0] in (400, 401)
        await world.settled()
        assert not await world.rows(Loop)

        assert (await send(watch))[0] == 200
        await world.posted(world.channel, "Watching")
        await world.settled()
        ts = await world.say(story.FIXABLE, live=False)
        event = {"type": "message", "channel": world.channel, "user": world.member, "text": story.FIXABLE, "ts": ts}
        body = json.dumps({"type": "event_callback", "team_id": world.slack.team, "event_id": "Ev1", "event": event})
        for again, headers in ((body, None), (body, signed(body) | {"X-Slack-Retry-Num": "1"}), (watch, None)):
            assert (await send(again, headers))[0] == 200
        await world.settled()
        assert len(await world.rows(Report)) == 1
        assert sum("Watching" in text for text in world.texts()) == 1

        async with http.get("/healthz") as health, http.get("/") as page:
            assert (health.status, page.status) == (200, 401)
