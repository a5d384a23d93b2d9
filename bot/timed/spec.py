"""What a timed loop was asked to do, what it remembers, and where it speaks."""

from pydantic import BaseModel

from bot.gates.done import Review
from bot.parts import Parts
from bot.slack.content import code, escape
from bot.slack.directory import is_person
from bot.slack.outbox import Place
from bot.store.tables import Loop
from bot.text import fingerprint, headline


class TimedSpec(BaseModel):
    text: str = ""
    chore: str | None = None  # the built-in skill that the text asks for
    repo: str | None = None
    source: str | None = None
    condition: str | None = None  # --if
    script: str | None = None  # --run
    until_check: str | None = None
    until_words: str | None = None
    until_time: float | None = None
    expires: float | None = None
    thread_ts: str | None = None

    @property
    def title(self) -> str:
        """In mrkdwn."""
        return escape(headline(self.text)) or code(headline(self.script or ""))

    @property
    def commands(self) -> list[str]:
        return [command for command in (self.until_check, self.condition, self.script) if command]

    @property
    def may_show_code(self) -> bool:
        return bool(self.repo or self.source or self.commands)


class Memory(BaseModel):
    """What one tick leaves for the next."""

    report: str = ""  # the last thing that it said
    said: str = ""  # the fingerprint of that, or of its script's last output
    patch: str = ""  # the fingerprint of the last change that it proposed
    source: str = ""  # the fingerprint of the last data that it dealt with
    fetched: str = ""  # and of the data that the run under way was given
    asked_by_hand: bool = False  # of the tick under way
    quiet: int = 0  # ticks running that found nothing
    judged: str = ""  # the fingerprint of the evidence that `review` is about
    review: Review | None = None
    last: str = ""  # how its last tick ended


def remember(loop: Loop, **facts: object) -> None:
    loop.memory = loop.memory | facts


def words_mark(text: str) -> str:
    """A fingerprint that layout does not change."""
    return fingerprint(" ".join(text.split()), 32)


async def place_for(parts: Parts, loop: Loop) -> Place:
    """Asked at every tick, since a channel can be shared, or get a guest, after the loop began."""
    spec = TimedSpec.model_validate(loop.spec)
    if not is_person(loop.channel):
        channel = await parts.directory.channel(loop.channel)
        closed = not channel.among_ourselves or channel.archived
        if closed or (spec.may_show_code and await parts.directory.has_guests(channel.id)):
            return Place(loop.owner)
    return Place(loop.channel, spec.thread_ts)
