"""Untrusted text on GitHub: in a title, a body or a commit message."""

import re

# A space of no width. Titles and commit messages know no escapes, so it is the one thing that works everywhere.
BREAK = "\u200b"
LIVE = re.compile(
    r"""
      @                                     # a mention
    | \#(?=\d|\Z) | gh(?=\\?-\d)            # a reference, which "fixes" before it would close
    | /(?=(?:issues|pull|discussions)/\d)   # the same as an address
    | <(?=\S|\Z)                            # HTML
    | &(?=\#?\w+;)                          # any of these, spelt as an entity
    | \](?=[(:\[]|\Z)                       # a link or an image
    | ~(?=~~)                               # a fence, which would turn the code blocks after it inside out
    | \|(?=[ \t]*:?-) | -(?=:|[ \t]*\|) | :(?=-)   # a table, whose cells would cut the code spans after it
    | \[(?=(?:skip|no|ci|actions)[ ])       # a commit message that switches CI off
    | skip(?=-checks)
    """,
    re.VERBOSE | re.IGNORECASE,
)
SPAN_OR_BACKTICK = re.compile(r"((?<![\\`])`[^`\n|]+`(?!`))|`")
UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def defuse(text: str) -> str:
    """Reads the same, but mentions nobody, closes and refers to nothing, and holds no HTML, image or hidden link."""
    paired = SPAN_OR_BACKTICK.sub(lambda found: found[1] or "'", _writable(text))
    return LIVE.sub(rf"\g<0>{BREAK}", paired)


def inline(text: str) -> str:
    """A code span. In a table's cell the caller must still escape "|"."""
    text = " ".join(_writable(text).split())
    if not text:
        return ""
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _writable(text: str) -> str:
    return UNWRITABLE.sub("", re.sub(r"\r\n?", "\n", text))
