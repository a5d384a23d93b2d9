"""How a tick leaves its loop: ended, paused, slower, or as it was."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlmodel import Session

from bot import values
from bot.children import start_family
from bot.config import Config
from bot.gates.done import Review
from bot.routines.lifecycle import reschedule, stop_loop
from bot.routines.strikes import clear_strikes, hold, strike
from bot.runs.briefs import Order
from bot.schedule import Schedule
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.outbox import Place, post, whisper
from bot.store.tables import Loop
from bot.text import clip
from bot.threads.buttons import button, stop_button
from bot.timed.spec import Memory, remember
from bot.values import DAY

FASTEST, AFTER_NEWS, SLOWEST = 60, 300, 3600
QUIET_TICKS = 5
LONGER = (300, 900, 3600, 4 * 3600, DAY)


@dataclass(frozen=True)
class Closing:
    """Works inside the transaction that ends a tick."""

    session: Session
    loop: Loop
    key: str
    place: Place

    @property
    def run_columns(self) -> dict[str, Any]:
        """Who pays for a run that this tick starts, and where it speaks."""
        return {"loop_id": self.loop.id, "person": self.loop.owner, **asdict(self.place)}

    def say(self, text: str, output: str = "") -> None:
        blocks = content.section(text) + content.preformatted(clip(output, 6000))
        post(self.session, f"{self.key}:said", self.place, Content(text=content.shorten(text, 300), blocks=blocks))

    def found(self, how: str, minutes: int | None = None) -> None:
        remember(self.loop, quiet=0, last=how)
        clear_strikes(self.loop)
        self._go_on(minutes * 60 if minutes else AFTER_NEWS)

    def found_nothing(self, how: str, minutes: int | None = None) -> None:
        loop, memory = self.loop, Memory.model_validate(self.loop.memory)
        remember(loop, quiet=memory.quiet + 1, last=how)
        clear_strikes(loop)
        if memory.asked_by_hand or self._was_the_last:  # somebody waits for a sign
            sign = Content(text=f"L{loop.id} ran, and has nothing to tell: {how}.")
            whisper(self.session, f"{self.key}:nothing", self.place, loop.owner, sign)
        if memory.quiet + 1 == QUIET_TICKS and not loop.spec.get("chore"):  # whose quiet ticks are free
            self._suggest_less()
        self._go_on(minutes * 60 if minutes else None)

    def found_no_room(self) -> None:
        self.found_nothing("too many of my pull requests await review")

    def dispatch(self, config: Config, title: str, orders: Sequence[Order]) -> None:
        """The tick lasts until the family has ended."""
        start_family(self.session, config, title, self.loop.spec["repo"], orders, **self.run_columns)

    def failed(self, how: str, way: str, reason: str) -> bool:
        """Says whether the failure is a new one, or was asked for by hand, and so is worth telling."""
        remember(self.loop, quiet=0, last=how)
        fresh = strike(self.session, self.loop, way, reason)
        self._go_on(None)
        return fresh or Memory.model_validate(self.loop.memory).asked_by_hand

    def broke_off(self) -> None:
        remember(self.loop, last="stopped")
        self._go_on(None)

    def heed(self, review: Review | None) -> None:
        if review and review.verdict == "met":
            self.end(f"The evaluator finds that its condition holds. {escape(clip(review.evidence, 1000))}")
        elif review and review.verdict == "impossible":
            hold(self.session, self.loop, "waits for something that cannot happen", review.evidence)

    def end(self, why: str, output: str = "") -> None:
        if self.loop.state != "stopped":
            remember(self.loop, last="done")
            stop_loop(self.session, self.loop, "its --until")
            ended = Closing(self.session, self.loop, f"{self.key}:end", self.place)
            ended.say(f":white_check_mark: *L{self.loop.id} is done.* {why}", output)

    @property
    def _was_the_last(self) -> bool:
        return self.loop.next_tick is None

    def _go_on(self, wait: int | None) -> None:
        """A loop that paces itself waits that long, or else twice as long as before."""
        schedule = Schedule.model_validate(self.loop.schedule)
        if self._was_the_last and self.loop.state != "stopped":
            stop_loop(self.session, self.loop, "the end of its schedule")
        elif schedule.paced and schedule.every:
            schedule.every = min(max(wait or schedule.every * 2, FASTEST), SLOWEST)
            reschedule(self.session, self.loop, schedule)

    def _suggest_less(self) -> None:
        loop, schedule = self.loop, Schedule.model_validate(self.loop.schedule)
        text = f"L{loop.id} has found nothing new {QUIET_TICKS} times running. A longer interval may do."
        choices = [stop_button(f"L{loop.id}")]
        if schedule.every and (longer := next((span for span in LONGER if span >= schedule.every * 2), None)):
            choices.insert(0, button(f"Every {values.in_words(longer)}", f"slow L{loop.id} {longer}s", "primary"))
        if not schedule.paced:
            # The key holds the month, so that a loop which is quiet by nature does not nag.
            key = f"slower:{loop.id}:{schedule.every}:{time.strftime('%Y-%m', time.gmtime())}"
            post(self.session, key, Place(loop.owner), content.card(text, *choices))


Step = Callable[[Closing], None]
