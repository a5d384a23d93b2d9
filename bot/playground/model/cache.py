"""Input usage, with cache reads and writes derived from the request's breakpoints."""

import json
import time

from bot.playground.model.prompt import Prefix, ttl_of
from bot.playground.model.rules import require
from bot.playground.server import Json

MAX_BREAKPOINTS = 4
MIN_CACHED_TOKENS = 512
LOOK_BACK_BLOCKS = 20
TTL_SECONDS = {"5m": 300, "1h": 3600}


def find_breakpoints(body: Json, chain: list[Prefix]) -> dict[int, str]:
    """The time to live of each breakpoint, by its place in the chain."""
    breakpoints = {index: prefix.ttl for index, prefix in enumerate(chain) if prefix.ttl}
    if automatic := ttl_of(body):
        breakpoints.setdefault(len(chain) - 1, automatic)
    ttls = list(breakpoints.values())
    require(len(ttls) <= MAX_BREAKPOINTS, f"A maximum of 4 blocks with cache_control may be provided, not {len(ttls)}")
    require(ttls == sorted(ttls), "cache_control: a 1h breakpoint must not come after a 5m one")
    return breakpoints


class PromptCache:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[float, str]] = {}

    def usage(self, body: Json, chain: list[Prefix], bytes_per_token: float) -> Json:
        scope = json.dumps([body.get(key) for key in ("model", "output_config", "thinking", "tool_choice")])
        breakpoints = find_breakpoints(body, chain)
        read = covered = self._longest_hit(scope, chain, breakpoints).tokens(bytes_per_token)
        written = dict.fromkeys(TTL_SECONDS, 0)
        for index, ttl in breakpoints.items():
            tokens = chain[index].tokens(bytes_per_token)
            if tokens >= MIN_CACHED_TOKENS:
                self._entries[scope, chain[index].digest] = (time.monotonic(), ttl)
                written[ttl] += max(0, tokens - covered)
                covered = max(covered, tokens)
        return {
            "input_tokens": chain[-1].tokens(bytes_per_token) - covered,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": sum(written.values()),
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": tokens for ttl, tokens in written.items()},
        }

    def _longest_hit(self, scope: str, chain: list[Prefix], breakpoints: dict[int, str]) -> Prefix:
        now = time.monotonic()
        reachable = {index for end in breakpoints for index in range(max(0, end - LOOK_BACK_BLOCKS), end + 1)}
        for index in sorted(reachable, reverse=True):
            key = (scope, chain[index].digest)
            if (entry := self._entries.get(key)) and now - entry[0] < TTL_SECONDS[entry[1]]:
                self._entries[key] = (now, entry[1])
                return chain[index]
        return chain[0]
