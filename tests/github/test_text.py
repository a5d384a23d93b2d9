import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.github.text import defuse, inline

PARSER = MarkdownIt("commonmark").enable("table")


@pytest.mark.parametrize(
    ("text", "live"),
    [
        ("ask @admin or @acme/team", r"@\w"),
        ("Fixes #12 and acme/shop#3", r"#\d"),
        ("closes GH-12", r"GH-\d"),
        ("resolves https://github.com/acme/shop/issues/12", "/issues/12"),
        ("&#64;admin &commat;admin", r"&#?\w+;"),
        ("Tidy up [skip ci]", r"\[skip ci\]"),
    ],
)
def test_it_reads_the_same_and_does_nothing(text, live):
    assert defuse(text).replace("\u200b", "") == text
    assert not re.search(live, defuse(text))


def test_ordinary_text_is_untouched():
    text = "Keep the **last** row in `export_rows()` when n < 2\n\n- see https://example.com/a?b=1&c=2"
    assert defuse(text) == text


SHARDS = [
    *("[a](b)", "![a](b)", "[a]: b", "[a]", "]", "(b)", "<img src=x>", "<!--", "<", "\\", "a", " "),
    *("`", "``", "```", "~~~", "\n", "\r", "    ", "> ", "- ", "|", "a|b\n-|-\n"),
]


@settings(deadline=None, database=None, derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(SHARDS), max_size=12).map("".join))
def test_no_text_breaks_out_or_spoils_what_follows(text):
    body = f"{defuse(text)} {inline('x' + text)}\n\nEnd"
    tokens = PARSER.parse(body)
    kinds = [inner.type for token in tokens for inner in [token, *(token.children or [])]]
    assert not {"link_open", "image", "html_inline", "html_block"} & set(kinds)
    assert (tokens[-2].type, tokens[-2].content) == ("inline", "End")
