import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.slack.content import escape
from bot.slack.messages import Deletion, read_change, read_message

TS = "1700000000.000100"


def event(**fields):
    return {"type": "message", "channel": "C1", "ts": TS, "user": "U1"} | fields


def changed(before, after):
    return event(subtype="message_changed", ts="1700000009.000000", message=after, previous_message=before)


def rich(*parts):
    return [{"type": "rich_text", "elements": list(parts)}]


def run(*elements, kind="section"):
    parts = [{"type": "text", "text": element} if isinstance(element, str) else element for element in elements]
    return {"type": f"rich_text_{kind}", "elements": parts}


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("<@U2> see <#C2|ops> and <#C3|>", "@U2 see #ops and #C3"),
        ("<!here> <!subteam^S1|@oncall>", "@here @oncall"),
        (
            "<http://app.py|app.py> breaks <https://example.com/a?b&amp;c|here>",
            "app.py breaks here (https://example.com/a?b&c)",
        ),
        ("a &amp;&amp; b &lt;@U9&gt; &amp;lt;", "a && b <@U9> &lt;"),
    ],
)
def test_tokens_are_resolved_before_entities(text, plain):
    message = read_message(event(text=text))
    assert (message.text, message.raw) == (plain, text)
    assert "U9" not in message.mentions


def test_typed_text_is_not_doubled():
    blocks = rich(
        run({"type": "user", "user_id": "U2"}, " export fails in ", {"type": "channel", "channel_id": "C2"}, "\n"),
        {"type": "rich_text_list", "style": "ordered", "indent": 1, "elements": [run("open it"), run("save it")]},
        run("a < b", kind="preformatted"),
        run({"type": "usergroup", "usergroup_id": "S1"}),
    )
    text = "<@U2> export fails in <#C2|ops>\n    a. open it\n    b. save it\n```a &lt; b```\n<!subteam^S1|@oncall>"
    message = read_message(event(text=text, blocks=blocks))
    assert message.text == "@U2 export fails in #ops\n  1. open it\n  2. save it\n```\na < b\n```\n@oncall"
    assert message.mentions == ["U2"]


def test_an_alert_is_read_from_its_blocks_and_attachments():
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": "KeyError"}},
        {"type": "section", "fields": [{"type": "mrkdwn", "text": "*Env:* prod"}]},
        {"type": "table", "rows": [[{"type": "raw_text", "text": "count"}, {"type": "raw_text", "text": "7"}]]},
    ]
    cards = [
        {"title": "Trace", "text": "cc <@U2>", "fields": [{"title": "Host", "value": "web"}], "fallback": "Trace"},
        {"fallback": "only a fallback"},
    ]
    message = read_message(event(subtype="bot_message", user=None, bot_id="B1", blocks=blocks, attachments=cards))
    assert message.text == "KeyError\n*Env:* prod\ncount | 7\nTrace\ncc @U2\nHost: web\nonly a fallback"
    assert (message.user, message.bot_id, message.mentions) == (None, "B1", [])


def test_a_screenshot_alone_is_a_message():
    message = read_message(event(subtype="file_share", text="", files=[{"id": "F1", "name": "shot.png"}]))
    assert (message.text, message.files[0].id) == ("[file: shot.png]", "F1")


def test_a_parent_is_no_reply():
    assert read_message(event(text="a", thread_ts=TS)).thread_ts is None
    assert read_message(event(text="a", thread_ts="1.000001")).root == "1.000001"
    assert read_message({"ts": TS, "text": "a"}, "D1").direct


@pytest.mark.parametrize("subtype", ["channel_join", "message_changed", "tombstone", "yet_unknown"])
def test_noise(subtype):
    assert read_message(event(subtype=subtype, text="words")) is None


def test_only_a_change_of_words_is_an_edit():
    before = event(text="see <https://example.com>")
    assert read_change(changed(before, before | {"reply_count": 1, "thread_ts": TS})) is None
    preview = {"from_url": "https://example.com", "title": "Example"}
    assert read_change(changed(before, before | {"attachments": [preview]})) is None
    edit = read_change(changed(before, before | {"text": "never mind"}))
    assert (edit.message.ts, edit.message.text, edit.at) == (TS, "never mind", "1700000009.000000")


def test_deletions_and_tombstones():
    gone = Deletion(channel="C1", ts=TS)
    assert read_change(event(subtype="message_deleted", ts="1700000009.000000", deleted_ts=TS)) == gone
    assert read_change(changed(event(text="a"), event(subtype="tombstone", text="deleted"))) == gone


@settings(deadline=None, database=None, derandomize=True)
@given(st.text("<>&@#!|;ltgamp Ué:/", min_size=1).filter(str.strip))
def test_what_was_typed_comes_back(typed):
    for fields in ({}, {"blocks": rich(run(typed))}):
        message = read_message(event(text=escape(typed), **fields))
        assert (message.text, message.mentions) == (typed, [])


KEYS = "type text elements blocks attachments files fields rows style indent title url subtype message size edited"
KINDS = "mrkdwn table button rich_text rich_text_list rich_text_section user emoji message_changed <@U1> \ud800"
ODD = st.recursive(
    st.none() | st.integers() | st.sampled_from(KINDS.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)


@settings(deadline=None, database=None, derandomize=True, max_examples=60)
@given(st.dictionaries(st.sampled_from(["blocks", "attachments", "files", "user", "thread_ts", "comment"]), ODD))
def test_odd_payloads_keep_their_text_and_can_be_stored(fields):
    raw = event(text="zebra") | fields
    assert "zebra" in read_message(raw).model_dump_json()
    assert read_change(changed(raw, raw)) is None
