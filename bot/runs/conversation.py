"""The messages of one conversation with the model. They are only ever appended to."""

from copy import deepcopy

from bot.model.request import UNSEEN_TOKENS, Block, most_tokens, text_block, text_of
from bot.runs.entries import Opened, Replied, ToolRan

FRAMING_TOKENS = 40  # what the provider puts round a block


class Conversation:
    def __init__(self, opened: Opened) -> None:
        self.model, self.system, self.tools = opened.model, opened.system, opened.tools
        self.messages = deepcopy(opened.messages)
        # An upper bound on the next prompt: the last measured usage, plus the most that was added since.
        self.tokens = opened.tokens or UNSEEN_TOKENS + most_tokens([self.system, self.tools, self.messages])

    @property
    def answered(self) -> bool:
        return len(self.messages) > 1

    @property
    def last_words(self) -> str:
        """The model's text, if it spoke last and called no tool."""
        last = self.messages[-1]
        return text_of(last["content"]) if last["role"] == "assistant" and not self.open_calls() else ""

    def open_calls(self) -> list[Block]:
        """The tool calls of the last reply that have no result yet."""
        if not self.answered:
            return []
        last = self.messages[-1]
        reply, results = (last, []) if last["role"] == "assistant" else (self.messages[-2], last["content"])
        closed = {block.get("tool_use_id") for block in results}
        return [block for block in reply["content"] if block["type"] == "tool_use" and block["id"] not in closed]

    def add_reply(self, reply: Replied) -> None:
        self.messages.append({"role": "assistant", "content": reply.content})
        self.tokens = reply.prompt_tokens + max(reply.output_tokens, most_tokens(reply.content)) + FRAMING_TOKENS

    def add_result(self, ran: ToolRan) -> None:
        content = [text_block(ran.output), ran.image] if ran.image else ran.output
        result = {"type": "tool_result", "tool_use_id": ran.call_id, "content": content}
        self.add_blocks([result | {"is_error": True} if ran.failed else result])

    def add_blocks(self, blocks: list[Block]) -> None:
        if self.messages[-1]["role"] == "assistant":
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"] += blocks
        self.tokens += most_tokens(blocks) + FRAMING_TOKENS * len(blocks)
