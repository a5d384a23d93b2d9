"""The SDK's real clients for Bedrock and Vertex, through a gateway that turns their requests into Anthropic's."""

import base64
import json
import struct
import zlib
from dataclasses import replace

import aiohttp
import pytest
from aiohttp import web

from bot.config import Config
from bot.errors import Unavailable, UsageError
from bot.gates.done import Review
from bot.model.accounts import Account
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.model.prices import Tokens
from bot.model.request import text_block
from bot.playground.cast import verdict
from bot.playground.model import ScriptedModel, in_order
from bot.playground.server import LocalServer
from bot.prompts import Prompts
from bot.settings import Settings
from bot.store.database import Database

MODEL = "claude-sonnet-5-6"
PATHS = {
    "bedrock": f"/model/global.anthropic.{MODEL}/invoke-with-response-stream",
    "vertex": f"/projects/ours/locations/global/publishers/anthropic/models/{MODEL}:streamRawPredict",
}


def aws_event(data):
    payload = json.dumps({"bytes": base64.b64encode(data).decode()}).encode()
    headers = b"\x0d:message-type\x07\x00\x05event\x0b:event-type\x07\x00\x05chunk"
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


class Gateway(LocalServer):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def routes(self):
        return [web.post(path, self._forward) for path in PATHS.values()]

    def describe(self):
        return self.model.describe()

    async def _forward(self, http):
        body = await http.json() | {"model": MODEL, "stream": True}
        del body["anthropic_version"]
        headers = {"Authorization": http.headers["Authorization"]}
        async with aiohttp.request("POST", f"{self.model.url}/v1/messages", json=body, headers=headers) as answer:
            raw = await answer.read()
        if answer.ok and http.path == PATHS["bedrock"]:
            raw = b"".join(aws_event(line[6:]) for line in raw.splitlines() if line.startswith(b"data: "))
        return web.Response(body=raw, status=answer.status, content_type=answer.content_type)


def model_on(provider, url="http://127.0.0.1:1", token="dummy", **changes):
    variables = dict.fromkeys(("ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"), url)
    variables |= dict.fromkeys(("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_VERTEX_ACCESS_TOKEN"), token)
    variables |= {"AWS_REGION": "us-east-1", "ANTHROPIC_VERTEX_PROJECT_ID": "ours"} | changes
    return Model(Config.model_validate({"models": {"provider": provider}}), Settings(VARIABLES=variables))


@pytest.mark.parametrize("provider", PATHS)
async def test_a_call_is_answered_and_cached_and_a_refused_token_makes_work_wait(provider, tmp_path):
    question = [text_block("Is it done?")]

    def ask(model):
        def call(request, record):
            return model.call(Account(db.transact), replace(request, continued=True), record)

        return Clerk(call, Prompts(), MODEL).ask("evaluate", question, Review, max_tokens=2000)

    async with (
        ScriptedModel(in_order(verdict("met"))) as scripted,
        Gateway(scripted) as gateway,
        Database(f"sqlite:///{tmp_path}/spend.db") as db,
        model_on(provider, gateway.url, scripted.api_key) as model,
        model_on(provider, gateway.url, "wrong") as refused,
    ):
        assert (await ask(model)).verdict == "met"
        with pytest.raises(Unavailable, match=f"credentials for {provider}"):
            await ask(refused)
    body = scripted.requests[0].body
    assert "cache_control" in body["messages"][0]["content"][0]
    assert "cache_control" not in question[0]
    assert ("output_config" in body, "of this schema" in body["system"][0]["text"]) == (
        provider == "vertex",
        provider == "bedrock",
    )


async def test_a_region_of_vertex_costs_a_tenth_more_and_a_missing_setting_is_named():
    async with model_on("vertex") as anywhere, model_on("vertex", CLOUD_ML_REGION="europe-west1") as regional:
        costs = [model.prices.cost(MODEL, Tokens(output=1000)) for model in (anywhere, regional)]
    assert costs == [10_000, 11_000]
    with pytest.raises(UsageError, match="AWS_REGION"):
        model_on("bedrock", AWS_REGION="")
