"""A request as a script sees it."""

from dataclasses import dataclass

from bot.playground.server import Json


@dataclass(repr=False)
class Request:
    body: Json
    size: int
    """Bytes on the wire."""
    arrived: float
    answered: float | None = None
    """Monotonic, like `arrived`. None while the reply is under way."""

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def system(self) -> str:
        return text_of(self.body.get("system", ""))

    @property
    def messages(self) -> list[Json]:
        return list(self.body["messages"])

    @property
    def tool_names(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def schema(self) -> Json | None:
        return (self.body.get("output_config", {}).get("format") or {}).get("schema")

    @property
    def fields(self) -> set[str]:
        """Those of the answer that is asked for."""
        return set((self.schema or {}).get("properties", {}))

    @property
    def first_text(self) -> str:
        return text_of(self.messages[0]["content"])

    @property
    def last_text(self) -> str:
        """All the text of the last user message, tool results included."""
        return text_of(next(turn["content"] for turn in reversed(self.messages) if turn["role"] == "user"))

    @property
    def step(self) -> int:
        """The number of assistant turns so far."""
        return sum(message["role"] == "assistant" for message in self.messages)

    def __repr__(self) -> str:
        return f"Request({self.model}, step {self.step}, tools {self.tool_names}, last text {self.last_text[-300:]!r})"


def text_of(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    parts = (block.get("text") or text_of(block.get("content") or "") for block in content)
    return "\n".join(filter(None, parts))
