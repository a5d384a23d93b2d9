import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.playground.slack.blocks import check_message_blocks
from bot.playground.slack.text import mentioned, visible_text
from bot.slack.content import Button, buttons, code, context, escape, link, markdown, person, preformatted, section

PARSER = MarkdownIt("commonmark").enable("table")


def parts(text):
    return [content.blocks[0]["text"] for content in markdown(text)]


def test_pieces_cannot_be_broken_out_of():
    assert code("a`b\n<!here>") == "`aˋb &lt;!here&gt;`"
    assert (
        link("https://example.com/a|b>c?d&e", "x> <!here") == "<https://example.com/a%7Cb%3Ec?d&amp;e|x&gt; &lt;!here>"
    )
    assert link("!channel", "all") == "all (!channel)"
    assert (person("U123"), person("U1> <!here")) == ("<@U123>", "U1&gt; &lt;!here")


@pytest.mark.parametrize("unit", ["&amp;", "<https://example.com|two words>", "word "])
def test_long_text_is_split_between_its_tokens(unit):
    text = "x" + unit * (7000 // len(unit))
    pieces = [block["text"]["text"] for block in section(text)]
    assert "".join(pieces) == text
    assert all(piece.endswith(unit) for piece in pieces)
    check_message_blocks(section(text))
    check_message_blocks(context(text))


def test_blocks_keep_within_the_limits():
    many = buttons(*(Button("é" * 200, f"go{number % 27}", str(number)) for number in range(60)))
    log = preformatted("head <!here> ```\n" + "line\n" * 9000 + "tail")
    check_message_blocks(many)
    check_message_blocks(log)
    assert sum(len(row["elements"]) for row in many) == 60
    assert re.fullmatch(r"head <!here> ```.*left out.*tail", visible_text({"blocks": log}), re.DOTALL)
    assert mentioned({"blocks": log + section(escape("<!here> @channel"))}) == []
    assert section(" ") == context("") == preformatted("\n") == markdown(" \n") == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[docs](https://example.com/a_(b))", "docs (https://example.com/a_(b))"),
        ("[`app.py`](https://example.com)", "`app.py` (https://example.com)"),
        ("![chart](https://example.com/c.png)", "chart (https://example.com/c.png)"),
        ("<https://example.com|docs>", "docs (https://example.com)"),
    ],
)
def test_a_link_shows_its_address(text, shown):
    assert parts(text) == [shown]


def test_ordinary_markdown_is_left_alone():
    text = "# Cause\n\n`calls[0](x)` < **b**\n\n```html\n<!DOCTYPE html>\n<p>[a](b) &amp;</p>\n```\n\n- one\n- two"
    assert parts(text) == [text]


def test_long_code_is_reopened():
    lines = [f"print({number})" for number in range(2000)]
    found = parts("Before\n\n```python\n" + "\n".join(lines) + "\n```\n\nAfter")
    fences = [token for part in found for token in PARSER.parse(part) if token.type == "fence"]
    assert len(fences) > 2
    assert {fence.info for fence in fences} == {"python"}
    assert "".join(fence.content for fence in fences).split() == lines
    assert found[-1].endswith("```\n\nAfter")


def test_a_long_table_repeats_its_header():
    head, rows = "| n | square |\n|---|---|\n", [f"| {number} | {number**2} |" for number in range(250)]
    found = parts(head + "\n".join(rows))
    assert all(part.startswith(head) and part.count("\n") < 100 for part in found)
    assert [row for part in found for row in part.splitlines()[2:]] == rows


def test_many_headings_are_spread_over_messages():
    contents = markdown("# Step\nwords\n" * 60)
    for content in contents:
        check_message_blocks(content.blocks)
    assert sum(content.text.count("# Step") for content in contents) == 60


SHARDS = [
    *("<!channel>", "<@U1>", "<", "!here>", "[", "]", "(", ")", "!", ":", "https://example.com", "<a href='x'>", "\\"),
    *("[a](b)", "[a]: b", "`", "```", "~~~", "\n", "\n\n", "\r", "    ", "> ", "- ", "|", "|-|-|\n", "# "),
    *("Ж", "Ж" * 3500, "Ж word\n" * 500),
]


@settings(deadline=None, database=None, derandomize=True, max_examples=120)
@given(st.lists(st.sampled_from(SHARDS), max_size=14).map("".join))
def test_any_markdown_is_accepted_inert_and_whole(text):
    contents = markdown(text)
    for content in contents:
        check_message_blocks(content.blocks)
        assert mentioned(content.model_dump()) == []
        assert not re.search("<(a|img) ", PARSER.render(content.blocks[0]["text"]))
    assert sum(content.blocks[0]["text"].count("Ж") for content in contents) >= text.count("Ж")
