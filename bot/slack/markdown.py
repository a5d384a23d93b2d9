"""Untrusted Markdown, made inert and parted into pieces that each render by themselves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Far below Slack's 12,000: it expands Markdown into blocks, which have limits of their own.
PART_LIMIT = 6000
LINE_LIMIT = 3000
HEAD_LIMIT = 2000
PARAGRAPHS_IN_A_PART = 20
TABLE_ROWS = 90

BREAK = "\u200b"  # a space of no width
# Defused in code too, since nobody promises that Slack leaves code alone.
SLACK_SYNTAX = re.compile(
    r"<(?=[@#]|!(?!doctype|--|\[)|[a-z][a-z0-9+.-]*:[^\s<>|]*\|)|(?<!\w)@(?=(?:here|channel|everyone)\b)", re.IGNORECASE
)
MARKDOWN_SYNTAX = re.compile(r"\](?=[(:])|<(?=[^\s\u200b])")
ENTITY = re.compile(r"&(?=#?\w+;)")
CODE_SPAN = re.compile(r"((?<![`\\])`[^`\n]+`(?!`)|(?<![`\\])``[^\n]{1,500}?``(?!`))")
LINK = re.compile(r"""!?\[([^\[\]\n]*)\]\(<?((?:[^\s()<>]|\([^\s()]*\))+)>?(?: +("[^"\n]*"))?\)""")
ANGLE_LINK = re.compile(r"<(https?://[^\s<>|]+)(?:\|([^<>\n]*))?>")


@dataclass(frozen=True)
class Frame:
    """What must close and reopen a code block or a table that is parted."""

    head: str = ""
    tail: str = ""
    rows: bool = False


def inert_parts(text: str) -> list[str]:
    parser = MarkdownIt("commonmark").enable("table")
    source = re.sub(r"\r\n?", "\n", text).replace("\0", "")
    lines = _defuse(source.split("\n"), _outline(parser, source)).split("\n")
    parts = _pack(_paragraphs(lines, _outline(parser, "\n".join(lines))))
    # Code was spared above. Should any of it not be code after all, nothing in that part is spared.
    return [_broken(MARKDOWN_SYNTAX, part) if _is_live(parser, part) else part for part in parts]


def _outline(parser: MarkdownIt, source: str) -> list[Token]:
    tokens: list[Token] = []
    parser.block.parse(source, parser, {}, tokens)
    return tokens


def _defuse(lines: list[str], outline: list[Token]) -> str:
    code = {n for token in outline if token.type in ("fence", "code_block") and token.map for n in range(*token.map)}
    runs = []
    for is_code, numbers in groupby(range(len(lines)), code.__contains__):
        run = "\n".join(lines[number] for number in numbers)
        runs.append(run if is_code else _defuse_prose(run))
    return _broken(SLACK_SYNTAX, "\n".join(runs))


def _defuse_prose(text: str) -> str:
    spans = {index for span in CODE_SPAN.finditer(text) for index in range(*span.span())}
    text = LINK.sub(lambda link: link[0] if link.start() in spans else _spelt_out(link[1], link[2], link[3]), text)
    pieces = CODE_SPAN.split(text)
    for index in range(0, len(pieces), 2):
        piece = ANGLE_LINK.sub(lambda link: _spelt_out(link[2], link[1]), pieces[index])
        pieces[index] = _broken(ENTITY, _broken(MARKDOWN_SYNTAX, piece))
    return "".join(pieces)


def _spelt_out(label: str | None, url: str, title: str | None = None) -> str:
    address = f"{url} {title}" if title else url
    return f"{label} ({address})" if label and label != url else address


def _broken(syntax: re.Pattern[str], text: str) -> str:
    return syntax.sub(rf"\g<0>{BREAK}", text)


def _is_live(parser: MarkdownIt, part: str) -> bool:
    if not MARKDOWN_SYNTAX.search(part):
        return False
    found: dict[str, Any] = {}
    kinds = {inner.type for token in parser.parse(part, found) for inner in [token, *(token.children or [])]}
    return bool(found.get("references") or kinds & {"link_open", "image", "html_inline", "html_block"})


def _paragraphs(lines: list[str], outline: list[Token]) -> Iterator[tuple[str, bool]]:
    """Each top-level block, in pieces if it is too long for one part, and whether it is a table."""
    frames = _frames(lines, outline)
    starts = {token.map[0]: token.type for token in outline if token.level == 0 and token.map}
    for start, end in pairwise(sorted({0, *starts, len(lines)})):
        for piece in _pieces([(lines[number], frames.get(number, Frame())) for number in range(start, end)]):
            if piece.strip():
                yield piece.strip("\n"), starts.get(start) == "table_open"


def _frames(lines: list[str], outline: list[Token]) -> dict[int, Frame]:
    frames: dict[int, Frame] = {}
    for token in outline:
        start, end = token.map or (0, 0)
        if token.type == "fence":
            fence = re.sub(r"[^>\s]", " ", lines[start].partition(token.markup)[0]) + token.markup
            frame, body = Frame(f"{fence}{token.info[:40]}\n", f"\n{fence}"), start + 1
        elif token.type == "table_open":
            frame, body = Frame(f"{lines[start]}\n{lines[start + 1]}\n", rows=True), start + 2
        else:
            continue
        if len(frame.head + frame.tail) <= HEAD_LIMIT:
            frames |= dict.fromkeys(range(body, end), frame)
    return frames


def _pieces(lines: list[tuple[str, Frame]]) -> Iterator[str]:
    piece, rows = "", 0
    for line, frame in lines:
        for words in _words(line + "\n"):
            closing = words.strip() and words.rstrip("\n") == frame.tail[1:]
            full = len(piece) + len(words) + len(frame.tail) > PART_LIMIT or (frame.rows and rows >= TABLE_ROWS)
            if full and not closing:
                yield piece.removesuffix("\n") + frame.tail
                piece, rows = frame.head, 0
            piece += words
        rows += frame.rows
    yield piece


def _words(line: str) -> Iterator[str]:
    """The line, or a very long one in stretches that end at a space where there is one."""
    start = 0
    while len(line) - start > LINE_LIMIT:
        end = line.rfind(" ", start, start + LINE_LIMIT) + 1 or start + LINE_LIMIT
        yield line[start:end]
        start = end
    yield line[start:]


def _pack(paragraphs: Iterator[tuple[str, bool]]) -> list[str]:
    parts: list[list[str]] = []
    has_table = False  # Slack allows one in a message
    for text, is_table in paragraphs:
        last = parts[-1] if parts else []
        fits = sum(len(known) + 2 for known in last) + len(text) <= PART_LIMIT and len(last) < PARAGRAPHS_IN_A_PART
        if not last or not fits or (is_table and has_table):
            parts.append([])
            has_table = False
        parts[-1].append(text)
        has_table |= is_table
    return ["\n\n".join(part) for part in parts]
