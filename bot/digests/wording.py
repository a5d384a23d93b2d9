"""Other people's words and links to their messages, as mrkdwn that neither pings nor formats."""

import asyncio
import re
from collections.abc import Iterable, Mapping, Sequence

from bot.digests.excerpts import Source
from bot.parts import Parts
from bot.slack import content
from bot.slack.client import Slack

MOST_NAMES = 40
_PERSON = re.compile(r"@([UW][A-Z0-9]{6,20})\b")
# mrkdwn has no escape for these, so look-alikes stand in. An underscore inside a word does no harm.
_LOOK_ALIKES = str.maketrans("*~`", "∗∼ˋ")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


class Wording:
    def __init__(self, slack: Slack, names: Mapping[str, str]) -> None:
        self._slack, self._names = slack, names

    def plain(self, text: str) -> str:
        """People are named, and not mentioned."""
        text = " ".join(_PERSON.sub(lambda found: self._names.get(found[1], found[0]), text).split())
        return content.escape(_EMPHASIS.sub("ˍ", text.translate(_LOOK_ALIKES)))

    def links(self, sources: Sequence[Source]) -> str:
        urls = [self._slack.permalink(source.channel, source.ts, source.root) for source in sources]
        return "".join(content.link(url, f"[{number}]") for number, url in enumerate(urls, 1))


async def wording_for(parts: Parts, texts: Iterable[str]) -> Wording:
    """Looks up only the people whom these texts name, and not everyone who wrote."""
    ids = list(dict.fromkeys(id for text in texts for id in _PERSON.findall(text)))[:MOST_NAMES]
    people = await asyncio.gather(*map(parts.directory.person, ids))
    return Wording(parts.slack, {person.id: person.name for person in people})
