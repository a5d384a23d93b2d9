"""Every way in which a model's reply can stop or fail."""

import pytest

from bot.playground import model
from bot.playground.model import HttpError, bash, in_order, say, together, tool

FIX = bash("echo 'LIMIT = 777' > app.py")
HARM = "echo harm > harm.txt"

PASSING = {
    "overloaded": model.overloaded(),
    "rate limit": model.rate_limited(0.1),
    "server error": HttpError(500),
    "error inside the stream": model.StreamError(reply=bash(HARM)),
    "stream closed early": model.EarlyClose(bash(HARM)),
    "dropped connection": model.Drop(bash(HARM)),
    "cut off inside a tool call": bash(HARM, stop_reason="max_tokens"),
    "schema enforcement failed": bash(HARM, stop_reason="schema_enforcement_failed"),
    "unknown stop reason": bash(HARM, stop_reason="novel"),
    "empty turn": say(""),
    "paused turn": say("Working.", stop_reason="pause_turn"),
    "unknown tool": tool("browse", {}),
    "bad arguments": tool("bash", {"cmd": HARM}),
}
FINAL = {
    "refusal": (
        together(bash(HARM), stop_reason="refusal", stop_details={"type": "refusal", "category": "cyber"}),
        "failed",
        "cyber",
        1,
    ),
    "wrong key": (HttpError(401, "authentication_error"), "blocked", "ANTHROPIC_API_KEY", 1),
    "unknown model": (HttpError(404, "not_found_error"), "blocked", "[models]", 1),
    "tier spend cap": (model.spend_limit(), "blocked", "spend limit", 1),
    "own spend cap": (
        HttpError(400, "invalid_request_error", "You have reached your API usage limits"),
        "blocked",
        "spend limit",
        1,
    ),
    "billing": (HttpError(402, "billing_error"), "blocked", "billing", 1),
    "bad request": (HttpError(400, "invalid_request_error", "no good"), "failed", "no good", 1),
    "long rate limit": (model.rate_limited(900), "failed", "busy or down", 1),
    "always cut off": (bash(HARM, stop_reason="max_tokens"), "failed", "max_tokens", 3),
    "always paused": (say("Working.", stop_reason="pause_turn"), "failed", "paused", 6),
}


@pytest.mark.parametrize("trouble", PASSING)
async def test_a_passing_trouble_runs_no_tool_and_the_work_goes_on(shop, trouble):
    shop.cast.agent = in_order(PASSING[trouble], FIX, say("Done."))
    run = await shop.goal()
    assert (run.ending, run.rounds) == ("done", 1)
    assert b"harm" not in run.patch


@pytest.mark.parametrize("trouble", FINAL)
async def test_a_lasting_trouble_ends_the_run_with_its_cause(shop, trouble):
    answer, ending, cause, calls = FINAL[trouble]
    shop.cast.agent = in_order(answer)
    run = await shop.goal()
    assert (run.ending, run.patch, len(shop.model.requests)) == (ending, None, calls)
    assert cause in run.reason
    if isinstance(answer, HttpError):
        assert (await shop.spent(run)).amount == 0


async def test_a_reply_that_was_cut_off_is_asked_for_again_with_more_room(shop):
    shop.cast.agent = in_order(
        bash("true", output_tokens=20_000), bash("true", output_tokens=20_000), FIX, say("Done.")
    )
    await shop.goal()
    assert [request.body["max_tokens"] for request in shop.asked("agent")] == [16_000, 32_000, 16_000, 16_000]


async def test_tool_calls_in_a_finished_turn_are_answered_and_not_run(shop):
    shop.cast.agent = in_order(together(say("Done."), bash(HARM), stop_reason="end_turn"), FIX, say("Done."))
    run = await shop.goal()
    assert run.ending == "done"
    assert b"harm" not in run.patch


async def test_a_full_context_window_leads_to_a_summary(shop):
    shop.cast.agent = in_order(FIX, say("I", stop_reason="model_context_window_exceeded"), say("Done."))
    assert (await shop.goal()).ending == "done"
    assert len(shop.asked("summary")) == 1
