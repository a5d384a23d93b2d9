import base64

import anthropic
import pytest

from bot.playground.model import (
    Drop,
    EarlyClose,
    ScriptedModel,
    StreamError,
    bash,
    by_step,
    in_order,
    overloaded,
    rate_limited,
    refusal,
    say,
    spend_limit,
    together,
)

TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
CACHED = {"type": "ephemeral"}
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x10\0\0\0\x10" + bytes(100_000)


def user(*content):
    return {"role": "user", "content": list(content)}


def text(words, **extra):
    return {"type": "text", "text": words, **extra}


def image(data):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(data).decode()}
    return {"type": "image", "source": source}


def replayed(reply):
    return {"role": "assistant", "content": [block.to_dict() for block in reply.content]}


HELLO = user(text("hello"))


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
async def client(model):
    http = anthropic.DefaultAioHttpClient()
    async with anthropic.AsyncAnthropic(
        base_url=model.url, api_key=model.api_key, max_retries=0, http_client=http
    ) as client:
        yield client


@pytest.fixture
def ask(client):
    async def ask(*messages, **options):
        options = {"model": "claude-sonnet-5-6", "max_tokens": 100, **options}
        async with client.messages.stream(messages=messages or [HELLO], **options) as stream:
            return await stream.get_final_message()

    return ask


async def test_a_tool_round_trip_must_be_paired_and_unaltered(model, ask):
    model.script = by_step(together(say("Looking."), bash("ls")), say("Done."))
    first = await ask(tools=TOOLS)
    assert [block.type for block in first.content] == ["thinking", "text", "tool_use"]
    turn, result = replayed(first), {"type": "tool_result", "tool_use_id": first.content[2].id, "content": "a.py"}

    marked = user(text("hello", cache_control=CACHED))
    assert (await ask(marked, turn, user(result, text("go on")), tools=TOOLS)).content[1].text == "Done."
    seen = model.requests[-1]
    assert (seen.step, seen.first_text, seen.last_text, seen.tool_names) == (1, "hello", "a.py\ngo on", ["bash"])

    for messages, options, complaint in [
        ([HELLO, turn, HELLO], {}, "need tool_result"),
        ([HELLO, turn, user(text("first"), result)], {}, "must come before"),
        ([HELLO, turn, user(result, result)], {}, "repeated"),
        ([user(text("changed")), turn, user(result)], {}, "different conversation"),
        ([HELLO, turn, user(result)], {"system": "new"}, "different conversation"),
        ([HELLO, turn | {"content": turn["content"][1:]}, user(result)], {}, "sent back unchanged"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            await ask(*messages, tools=TOOLS, **options)
    assert (len(model.rejected), len(model.billed)) == (6, 2)


async def test_bad_shapes_are_rejected(model, ask):
    model.context_window = 1000
    for messages, options, complaint in [
        ([], {"tools": TOOLS, "tool_choice": {"type": "any"}}, "forced"),
        ([], {"extra_body": {"temperature": 0}}, "temperature"),
        ([HELLO, {"role": "assistant", "content": "{"}], {}, "prefill"),
        ([user(text("hi", parsed_output=None))], {}, "parsed_output"),
        ([user(text(" "))], {}, "non-whitespace"),
        ([user()], {}, "non-empty"),
        ([user(*[text("hi", cache_control=CACHED)] * 4, text("hi"))], {"cache_control": CACHED}, "maximum of 4"),
        ([user(image(b"<html>"))], {}, "does not match"),
        ([user(text("x" * 5000))], {}, "prompt is too long"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            await ask(*messages, **options)
    model.api_key = "rotated"
    with pytest.raises(anthropic.AuthenticationError):
        await ask()


async def test_a_paused_turn_may_be_sent_back(model, ask):
    model.script = in_order(say("Wait", stop_reason="pause_turn"), refusal("bio"))
    assert (await ask(HELLO, replayed(await ask()))).stop_details.category == "bio"


async def test_answers_are_cut_at_max_tokens(model, client, ask):
    model.script = in_order(say("x" * 800), bash("ls -l", output_tokens=150))
    plain = await client.messages.create(model="claude-haiku-5-5", max_tokens=100, messages=[HELLO])
    assert (plain.stop_reason, plain.usage.output_tokens, plain.content[0].text) == ("max_tokens", 100, "x" * 400)
    call = await ask(tools=TOOLS)
    assert (call.stop_reason, call.usage.output_tokens, call.content[1].input) == ("max_tokens", 100, {})


async def test_usage_follows_the_request_and_the_cache(ask):
    options = {"system": [text("rule " * 800, cache_control=CACHED)], "cache_control": CACHED}
    cold = (await ask(**options)).usage
    warm = (await ask(HELLO, user(text("more")), **options)).usage
    assert 1000 < cold.cache_creation_input_tokens == warm.cache_read_input_tokens < 1030
    assert 0 < warm.cache_creation_input_tokens < 20
    assert (await ask(model="claude-haiku-5-5", **options)).usage.cache_read_input_tokens == 0
    assert (await ask(cache_control=CACHED)).usage.cache_creation_input_tokens == 0
    assert 1500 < (await ask(user(image(PNG)))).usage.input_tokens < 1550


@pytest.mark.parametrize(
    ("fault", "raised", "bills"),
    [
        (overloaded(), anthropic.OverloadedError, 0),
        (rate_limited(), anthropic.RateLimitError, 0),
        (spend_limit(), anthropic.EnforcedSpendLimitReachedError, 0),
        (StreamError(), anthropic.APIStatusError, 1),
        (Drop(), anthropic.APIConnectionError, 1),
        (Drop(None), anthropic.APIConnectionError, 0),
    ],
)
async def test_faults_raise_the_sdks_own_errors(model, ask, fault, raised, bills):
    model.script = in_order(fault)
    with pytest.raises(raised):
        await ask()
    assert len(model.billed) == bills


async def test_an_early_close_has_no_stop_reason(model, ask):
    async def script(request):
        return EarlyClose()

    model.script = script
    assert (await ask()).stop_reason is None


async def test_waiting_reports_the_state_or_a_broken_script(model, ask):
    await ask()
    with pytest.raises(TimeoutError, match="hello"):
        await model.until(lambda: False, timeout=0)
    model.script = lambda request: 1 / 0
    with pytest.raises(anthropic.InternalServerError):
        await ask()
    with pytest.raises(ZeroDivisionError):
        await model.until(lambda: False)
