"""/loopbot skills."""

from bot.commands.asked import Verb

VERBS: tuple[Verb, ...] = ()
