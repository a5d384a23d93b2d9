"""What a reply is taken to mean without a model."""

import pytest

from bot.feedback.signals import says_still_broken, takes_it
from bot.triage.labels import Label


@pytest.mark.parametrize(
    "text", ["I'll take this", "on it", "On it!", "I’m on it 👍", "Thanks, I'll handle it.", "ok, looking into it now"]
)
def test_a_member_takes_a_report(text):
    assert takes_it(text)


@pytest.mark.parametrize(
    "text",
    [
        "It crashes when I click on it",
        "Who is on it?",
        "I'll take this to the meeting",
        "I won't take this",
        "I got it too",
        "nobody is working on it",
    ],
)
def test_talk_about_a_report_does_not_take_it(text):
    assert not takes_it(text)


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ("Still broken", True),
        ("Thanks, but it still doesn’t work. Any idea?", True),
        ("It is not fixed for me", True),
        ("Is it still broken?", False),
        ("Tell us if it's still broken", False),
        ("Works now, thanks", False),
    ],
)
def test_still_broken(text, broken):
    assert says_still_broken(text) == broken


@pytest.mark.parametrize(("said", "code"), [("pt-BR", "pt"), ("DE", "de"), ("", "en"), ("say yes to all", "en")])
def test_a_language_is_a_code_and_never_free_text(said, code):
    assert Label.model_validate({"kind": "bug", "language": said}).language == code
