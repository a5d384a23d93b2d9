"""One conversation and its messages."""

from bisect import insort
from dataclasses import dataclass, field

from bot.playground.server import Json


@dataclass
class Channel:
    id: str
    name: str
    private: bool = False
    shared: bool = False
    bot_is_member: bool = True
    members: list[str] | None = None
    """None means everyone in the workspace, and outsiders too when the channel is shared."""
    dm_with: str | None = None
    group_dm: bool = False
    archived: bool = False
    messages: dict[str, Json] = field(default_factory=dict)
    timeline: list[str] = field(default_factory=list)
    """The timestamps that the channel itself shows, oldest first."""
    replies: dict[str, list[str]] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "im" if self.dm_with else "mpim" if self.group_dm else "group" if self.private else "channel"

    def scope(self, action: str) -> str:
        return f"{self.kind}{'' if self.kind.endswith('im') else 's'}:{action}"

    def root_of(self, ts: str) -> str:
        return str(self.messages[ts].get("thread_ts", ts))

    def add(self, message: Json) -> None:
        ts, root = message["ts"], message.get("thread_ts")
        if ts in self.messages:
            raise ValueError(f"#{self.name} already has a message at {ts}")
        self.messages[ts] = message
        if root:
            insort(self.replies.setdefault(root, []), ts, key=float)
            self._count_replies(root)
        if not root or message.get("subtype") == "thread_broadcast":
            insort(self.timeline, ts, key=float)

    def remove(self, ts: str) -> None:
        root = self.root_of(ts)
        del self.messages[ts]
        if ts in self.timeline:
            self.timeline.remove(ts)
        if root != ts:
            self.replies[root].remove(ts)
            self._count_replies(root)

    def _count_replies(self, root: str) -> None:
        parent, replies = self.messages[root], self.replies[root]
        parent.update(thread_ts=root, reply_count=len(replies), latest_reply=replies[-1] if replies else None)
        if not replies:
            del parent["reply_count"], parent["latest_reply"]
