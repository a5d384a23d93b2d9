"""/loop and /schedule."""

from bot.commands.asked import Verb

VERBS: tuple[Verb, ...] = ()
