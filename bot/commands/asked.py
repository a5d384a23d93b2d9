"""Who asked for something, where, and how to answer them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from sqlmodel import Session

from bot.access import Action
from bot.commands.grammar import Command
from bot.parts import Parts
from bot.slack.content import Content
from bot.slack.messages import Message
from bot.slack.outbox import Place, post, whisper
from bot.store.database import Work

BUTTON_ONLY = "(?!)"  # a shape that nothing has: after a mention, "drop 3" is a request


@dataclass(frozen=True)
class Asked:
    key: str  # the same for a command that is delivered twice
    user: str
    place: Place
    response_url: str | None = None
    message: Message | None = None  # if it was a mention or a DM

    def reply(self, session: Session, content: Content | str, part: int | str = 0) -> None:
        """Only the person who asked sees it, since it may name things that others in the channel may not see."""
        key, content = f"reply:{self.key}:{part}", Content(text=content) if isinstance(content, str) else content
        if self.message and self.message.channel.startswith("D"):
            post(session, key, self.place, content)
        else:
            whisper(session, key, self.place, self.user, content, response_url=self.response_url)

    def answer(self, text: str) -> Work[None]:
        return partial(self.reply, content=text)


@dataclass(frozen=True)
class Verb:
    """One command. `run` looks things up, and returns what must be committed."""

    name: str
    run: Callable[[Parts, Asked, Command], Awaitable[Work[None]]]
    example: str = ""
    about: str = ""  # a verb with none is carried by buttons, and left out of the help
    options: tuple[str, ...] = ()
    needs: Action = "command"
    # After a mention with no slash, the verb is only meant if the text beside its options matches this.
    shape: str = ""


async def may_announce(parts: Parts, asked: Asked, about: str) -> bool:
    """Whether a card about the channel `about` can stand in the open where the command was typed."""
    here = await parts.directory.channel(asked.place.channel)
    return here.among_ourselves and await parts.gatekeeper.can_read(here.id, about)
