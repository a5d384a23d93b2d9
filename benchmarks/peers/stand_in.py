"""A model that treats every harness alike: it bills input by the request's size, and output up to max_tokens."""

import asyncio
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass

from aiohttp import web

from bot.playground.model.wire import Answer, Piece
from bot.playground.server import LocalServer

MODEL, INPUT_PRICE, OUTPUT_PRICE = "claude-sonnet-4-6", 3e-6, 15e-6
SHELLS = {"bash", "Bash", "terminal"}
JOB = re.compile(rb"job-\d+")


@dataclass
class Call:
    size: int
    arrived: float
    answered: float = 0


class StandIn(LocalServer):
    """`script(job, step)` gives the next shell command, or None to finish. Steps count from 1 across conversations."""

    def __init__(self, script, output_tokens=100):
        super().__init__()
        self.script, self.output_tokens = script, output_tokens
        self.steps, self.calls, self.spent = defaultdict(list), [], 0

    def routes(self):
        return [web.post("/v1/messages", self._answer)]

    def describe(self):
        return f"steps by job: { {job: len(calls) for job, calls in self.steps.items()} }"

    async def _answer(self, http):
        raw = await http.read()
        call, body = Call(len(raw), time.monotonic()), json.loads(raw)
        self.calls.append(call)
        tools = {tool["name"] for tool in body.get("tools", [])}
        block = {"type": "text", "text": '{"verdict": "met", "evidence": "Scripted."}'}
        if shells := tools & SHELLS:
            job = JOB.search(json.dumps(body["messages"]).encode())[0].decode()
            self.steps[job].append(call)
            command = self.script(job, len(self.steps[job]))
            block = _block(
                await command if asyncio.iscoroutine(command) else command, shells.pop(), tools, len(self.calls)
            )
        usage = {"input_tokens": len(raw) // 4, "output_tokens": min(self.output_tokens, body["max_tokens"])}
        self.spent += usage["input_tokens"] * INPUT_PRICE + usage["output_tokens"] * OUTPUT_PRICE
        pieces = [Piece(block, block.get("text") or json.dumps(block["input"]))]
        if block["type"] == "tool_use":
            pieces.insert(0, Piece({"type": "text", "text": "Next step."}, "Next step."))
        stop = {"stop_reason": "tool_use" if len(pieces) > 1 else "end_turn", "stop_sequence": None}
        answer = Answer(body["model"], pieces, stop, usage)
        call.answered = time.monotonic()
        if body.get("stream"):
            return web.Response(
                body=answer.opening() + answer.content() + answer.closing(), content_type="text/event-stream"
            )
        return web.json_response(answer.message())


def _block(command, shell, tools, number):
    """Each harness has its own way to say that it has finished."""
    call = {"type": "tool_use", "id": f"toolu_{number:024}"}
    if command is None and "finish" in tools:
        return call | {"name": "finish", "input": {"message": "Done."}}
    if command is None and tools != {"bash"}:
        return {"type": "text", "text": "Done."}
    return call | {"name": shell, "input": {"command": command or "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}}
