"""What a reply in a report's thread means."""

import logging
import re

from pydantic import BaseModel

from bot.errors import LoopbotError, Unavailable
from bot.model.clerk import Clerk
from bot.text import clip, tagged

log = logging.getLogger(__name__)

SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
TAKING = re.compile(
    r"(?i)(?:^|[,;:–—]|\s-\s)\W*(?:(?:ok(?:ay)?|thanks|yep|yes|sure)\W+)*(?:"
    r"(?:i(?:'ll| will| can)|let me) "
    r"(?:take|handle|fix|grab|pick up|look into|take care of|take a look at)"
    r" (?:this|it|that)(?: one| over| from here)?"
    r"|i(?:'ll| will) (?:pick (?:this|it|that) up|take over)|i've got this"
    r"|(?:i'?m |i am )?(?:already )?(?:(?:working )?on|taking|fixing|handling|looking into) (?:it|this)(?: one)?"
    r"|leave (?:it|this)(?: one)? (?:to|with) me"
    r"|ich übernehme(?: das)?|je m'en (?:occupe|charge)|(?:yo )?me encargo(?: yo)?|deixa comigo|ci penso io"
    r")(?: now| today| myself| tomorrow)?\s*(?:[,;:(–—]|-\s|[^\w?]*$)"
)
BROKEN = re.compile(
    r"(?i)\bstill (?:broken|fail|happen|occur|crash|wrong|not work|does ?n.t work|see(?:ing)? (?:it|this|the))"
    r"|\b(?:not|isn't|wasn't) fixed\b|\b(?:broken|happening|happened|failing) again\b"
)
SUPPOSING = re.compile(r"(?i)\?|\b(?:if|whether|unless|in case|until|not still)\b")


class FollowUp(BaseModel):
    still_broken: bool = False


def takes_it(text: str) -> bool:
    """Whether the writer says that they will deal with the report themselves."""
    return any(TAKING.search(sentence) for sentence in _statements(text))


def says_still_broken(text: str) -> bool:
    """The usual English ways to say it, which need no model."""
    return any(BROKEN.search(sentence) for sentence in _statements(text))


async def means_still_broken(clerk: Clerk, bug: str, reply: str) -> bool:
    if says_still_broken(reply):
        return True
    content = f"{tagged('bug', bug)}\n{tagged('reply', clip(reply, 2000))}"
    try:
        return (await clerk.ask("read-follow-up", content, FollowUp, max_tokens=2000)).still_broken
    except Unavailable:
        raise
    except LoopbotError as error:
        log.warning("a reply was not understood: %s", error)
        return False


def _statements(text: str) -> list[str]:
    sentences = SENTENCE.findall(text[:1000].replace("’", "'"))
    return [sentence for sentence in sentences if not SUPPOSING.search(sentence)]
