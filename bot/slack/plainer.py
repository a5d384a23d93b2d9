"""Ever plainer forms of a message, for when Slack refuses its blocks. No form loses words."""

from collections.abc import Iterator

from bot.slack.content import TEXT_LIMIT, Block, Content, escape, section, shorten, split
from bot.slack.plain import Reader, lines, objects

POST_LIMIT = 39_000
EDIT_LIMIT = 3900
HEADLINE = 300


def forms(content: Content, *, editing: bool) -> Iterator[list[Content]]:
    """Each form is one message, followed by more if the words do not fit in it."""
    words = content.text
    if content.blocks:
        yield [Content(text=shorten(content.text, TEXT_LIMIT), blocks=content.blocks)]
        actions = [block for block in content.blocks if block.get("type") == "actions"]
        words = lines(_mrkdwn(block) for block in content.blocks if block not in actions) or words
        if actions:
            yield [Content(text=shorten(content.text, HEADLINE), blocks=section(words) + actions)]
    # The limit on an edit may be counted in bytes.
    limit = POST_LIMIT if not editing else EDIT_LIMIT if words.isascii() else EDIT_LIMIT // 4
    yield [Content(text=piece) for piece in split(words, limit) or [words]]


def _mrkdwn(block: Block) -> str:
    texts = objects([block.get("text")]) + objects(block.get("fields")) + objects(block.get("elements"))
    if texts and all(text.get("type") == "mrkdwn" for text in texts):
        return lines(str(text.get("text", "")) for text in texts)  # as it is, with its links and mentions
    return escape(Reader().block(block))
