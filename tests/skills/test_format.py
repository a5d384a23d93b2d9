"""Reading skills, as other tools and people write them."""

import pytest

from bot import limits
from bot.skills.format import BrokenSkill, Terms, read_skill
from bot.skills.library import Library, names

PLAIN = "---\nname: lint\ndescription: Use when: it's untidy.\n---\nRun it.\n\n---\nMore.\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "\n" + PLAIN.replace("---\nname", "--- \nname"),
        PLAIN.replace("name: lint\n", ""),
        PLAIN.replace(": ", ":\u00a0"),
        PLAIN.replace("name: lint", "name: Lint\nallowed-tools: [Bash]\nargument-hint: [file] [rule]\nmetadata:"),
        PLAIN.replace("Use when: it's", ">-\n  Use when:\n  it's"),
        PLAIN.replace("when: it's", "when:\n  it's"),
        PLAIN.replace("Use when: it's untidy.", '"Use when: it\'s untidy."'),
    ],
)
def test_skills_written_for_other_tools_load_unchanged(text):
    skill = read_skill(text.encode(), "lint")
    assert (skill.terms, skill.description) == (Terms(name="lint"), "Use when: it's untidy.")
    assert skill.body == "Run it.\n\n---\nMore."


def test_metadata_gives_a_check_and_caps():
    text = "---\nname: ../Odd Name\ndescription: d\nmetadata: {check: true, rounds: '2', budget: $0.50, tags: [a]}\n---"
    assert read_skill(text.encode(), "x").terms == Terms(name="odd-name", check="true", rounds=2, budget=0.5)


@pytest.mark.parametrize("around", ["{}", "`{}`", "“{}”"])
@pytest.mark.parametrize("check", ['grep "a #b" f', "[ -f a ] && echo 'x: y'"])
def test_a_check_is_taken_as_it_is_typed(check, around):
    text = f"---\ndescription: d\nglobs: *.ts\nmetadata:\n  check: {around.format(check)} \n---"
    assert read_skill(text.encode(), "x").terms.check == check


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"# No front matter\n", "line 1: it must start"),
        (b"---\nname: a\n---\n", "line 1: it needs a `description:`"),
        (b'---\nname: a\ndescription: "open\nlicense: MIT\n---\n', "line 3: this is not valid YAML"),
        (b"---\nname: a\ndescription: [open\nlicense: MIT\n---\n", "line 3: this is not valid YAML"),
        (b"---\nname: a\ndescription: d\n  check: x\n---\n", "line 4: this is not valid YAML"),
        (b"---\ndescription: d\nmetadata:\n  rounds: many\n---\n", "line 4: rounds takes a whole number"),
        (b"---\ndescription: d\nmetadata:\n  budget: -1\n---\n", "line 4: budget takes an amount"),
        (b"---\ndescription: d\nmetadata:\n  check: [a]\n---\n", "line 4: check must be one piece of text"),
        (b"---\ndescription: caf\xe9\n---\n", "line 2: this is not UTF-8"),
        (b"---\ndescription: d\n---\n" + b"x" * limits.SKILL, "line 4: it passes the limit of 256 KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_skill_is_named_with_its_line(data, fault):
    with pytest.raises(BrokenSkill, match=fault):
        read_skill(data, "a")


def test_a_skill_is_named_only_where_its_name_is_meant():
    for text in ("use the review skill", "/review this", "with `review`, please", "Skill: Review."):
        assert names(text, "review"), text
    for text in ("review this", "open docs/review", "see /review/1", "preview skill"):
        assert not names(text, "review"), text
    assert names("follow release-notes.", "release-notes")
    assert not names("fix release-notes.md", "release-notes")


async def test_the_operators_folder_may_hold_links_and_its_hidden_files_stay_out(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/SKILL.md").write_text(PLAIN)
    (tmp_path / "elsewhere/.env").write_text("KEY=1")
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills/README.md").write_text("Not a skill.")
    (tmp_path / "skills/lint").symlink_to(tmp_path / "elsewhere")
    library = Library()
    await library.add_folder(tmp_path / "skills")
    await library.add_folder(tmp_path / "missing")
    assert list(await library.skills["lint"].files()) == ["SKILL.md"]
    assert list(library.broken) == [str(tmp_path / "missing")]
