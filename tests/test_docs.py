"""The docs' commands are run, their settings loaded and their links followed."""

import re
import shlex
import subprocess
import tomllib
from html import escape

from bot.config import Config
from bot.playground import story
from bot.playground.model import in_order, say
from bot.settings import Settings
from bot.store.tables import Loop
from handlers.cli import loopbot
from tests.repos import ROOT, commit

PAGES = {
    path: path.read_text() for pattern in ("*.md", "docs/*.md", "examples/*/README.md") for path in ROOT.glob(pattern)
}
BLOCKS = [block for page in PAGES.values() for block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page)]
LINES = [line for language, text in BLOCKS if language in ("", "sh") for line in text.splitlines()]
LINES += re.findall(r"\| `(/[^`]+)` \|", PAGES[ROOT / "README.md"])
RUN_ELSEWHERE = ("init", "doctor", "serve", "demo")  # they ask, or go on until stopped; tests/setup and tests/web do


def slug(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_links_lead_somewhere():
    for path, page in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page):
            assert (found := (path.parent / target).resolve() if target else path).exists(), (path, target)
            assert not anchor or anchor in map(slug, re.findall(r"(?m)^#+ (.*)", PAGES[found])), (path, anchor)


def test_every_example_of_settings_loads_and_every_setting_is_described():
    for text in (text for language, text in BLOCKS if language == "toml"):
        Config.model_validate(tomllib.loads(text))
    schema = Config.model_json_schema()
    names = {name for section in (schema, *schema["$defs"].values()) for name in section["properties"]} - {"name"}
    assert not {name for name in names if not re.search(rf"[`\n\[. ]{name}(`| =|\]|\.)", "\n".join(PAGES.values()))}


def test_every_variable_is_described_and_in_the_example():
    variables = {name.upper() for name in Settings.model_fields} - {"VARIABLES"}
    assert set(re.findall(r"(?m)^#?([A-Z_]+)=", (ROOT / ".env.example").read_text())) == variables
    assert variables <= set(re.findall(r"`([A-Z_]+)`", PAGES[ROOT / "docs/configuration.md"]))


def test_the_map_has_every_package():
    packages = {f"`bot/{path.parent.name}/`" for path in ROOT.glob("bot/*/__init__.py")}
    assert not [package for package in packages if package not in PAGES[ROOT / "docs/architecture.md"]]


def test_named_targets_benchmarks_and_tests_exist():
    text = "\n".join(PAGES.values())
    for target in set(re.findall(r"(?m)(?:^|`)make ([a-z]+)", text)):
        subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, capture_output=True)
    for module in re.findall(r"-m benchmarks\.(\w+)", text):
        assert list((ROOT / "benchmarks").glob(f"{module}*")), module
    for path in re.findall(r"\b(?:bot|handlers|benchmarks|tests)/[\w/]+\.py", text):
        assert (ROOT / path).exists() or path.startswith("tests/test_"), path  # those are a sample's


async def test_terminal_commands(world):
    fixed = "def to_csv(orders):\n    return '\\n'.join(['item,cents', *(f'{i},{c}' for i, c in orders)])\n"
    commit(world.sample, {"shop/export.py": fixed, "tests/test_rows.py": story.EXPORT_TEST}, branch="my-fix")
    world.config = {"repos": {"shop": story.sample_settings(str(world.sample))}}
    commands = [found[1] for line in LINES if (found := re.match(r"(?:\$ |\.venv/bin/)?loopbot (.*)", line))]
    assert len(commands) > 5
    for name, *arguments in (shlex.split(command, comments=True) for command in commands):
        loopbot.commands[name].make_context(name, arguments.copy())
        if name not in RUN_ELSEWHERE and "PATH" not in arguments:
            done = await world.cli(name, *arguments)
            assert done.status == 0, (name, done.out, done.err)
            assert name != "when" or any(done.out in page for page in PAGES.values())


async def test_slack_commands(world):
    await world.start(sources={"sentry": {"command": "true"}})
    world.cast.agent = in_order(say("Nothing to do."))
    for line in (line for line in LINES if line.startswith("/") and "/pull/" not in line):
        name, _, text = escape(line, quote=False).replace("#feedback", f"<#{world.channel}|>").partition(" ")
        assert not re.search("For example|There is no command", await world.command(text, name=name)), line
    assert len(await world.rows(Loop)) >= sum(line.startswith("/schedule") for line in LINES) > 0
