"""What a goal's check takes from the base, beyond the tests and their runner's configuration."""

import asyncio
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from bot.verify.inspection.frozen import Rules
from bot.verify.runners.reach import MAKEFILES, Reach
from bot.verify.trees import File, Tree

CHECKER = re.compile(
    r"(?<![a-z])(check|test|verif|valid|score|lint|bench|eval|grade|measure|metric|audit|gate)|(^|/)(ci|scripts|tools)/",
    re.I,
)
PRODUCT = re.compile(r"(^|/)(app|main|__main__|cli|server|index|manage|hello)\b[^/]*$|^(src|lib|app)/")
LOOKS_AROUND = re.compile(
    r"\bassert\b|\b(open|glob|rglob|walk|read_text|readFile\w*|readdir\w*)\(|subprocess|child_process"
)
EXPECTED = re.compile(r"(expected|golden|baseline|snapshot)(?!.*\.(py|js|ts)$)", re.I)
HELPER_FOLDERS = ("ci/", "scripts/", "tools/", "checks/")
TOOL_FILES = {
    "mypy": r"\.?mypy\.ini",
    "ruff": r"\.?ruff\.toml|\.gitignore|\.ignore",
    "black": r"\.gitignore",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc(\.toml)?",
    "pyright": r"pyrightconfig\.json",
    "isort": r"\.isort\.cfg",
    "bandit": r"\.bandit",
    "eslint": r"\.eslint.*|eslint\.config\..*",
    "prettier": r"\.prettier.*|prettier\.config\..*|\.editorconfig|\.gitignore",
    "stylelint": r"\.stylelint.*|stylelint\.config\..*",
    "biome": r"biome\.jsonc?",
    "tsc": r"[tj]sconfig.*\.json",
    "shellcheck": r"\.shellcheckrc",
    "lhci": r"\.?lighthouserc\..*",
}


async def check_rules(base: Tree, globs: Sequence[str], reach: Reach, patch: Sequence[File]) -> Rules:
    scripts = {path: await base.text(path) for path in reach.scripts}
    own = await asyncio.to_thread(_frozen_part, base, reach, scripts, patch)
    rules = await Rules.of(base, globs, [own], ["."])
    # A Makefile that the check does not run may be the very thing that it checks.
    files = {path: kind for path, kind in rules.files.items() if path not in MAKEFILES or path in reach.settings}
    sections = {*rules.sections, *own.programs, *(f"{program}Config" for program in own.programs)}
    return replace(rules, files=files, sections=sections, commands=None)


def _frozen_part(base: Tree, reach: Reach, scripts: dict[str, str], patch: Sequence[File]) -> Reach:
    """Without the code that is being checked, and with the judges' helpers and their tools' settings."""
    judges = {path for path, text in scripts.items() if _judges(path, text, base)}
    words = set(re.findall(r"\w+", "\n".join(scripts[path] for path in judges)))
    helpers = {path for path in base.files if path.startswith(HELPER_FOLDERS) and _stem(path) in words}
    tools = TOOL_FILES.keys() & {*words, *re.findall(r"\w+", reach.text)}
    names = re.compile("|".join(TOOL_FILES[tool] for tool in tools))
    paths = base.files | {file.path for file in patch}
    settings = {path for path in paths if names.fullmatch(posixpath.basename(path))}
    return replace(
        reach,
        programs=reach.programs | tools,
        modules={module for module in reach.modules if not PRODUCT.search(module)} | tools,
        scripts=judges | (helpers - reach.arguments),
        settings=reach.settings | settings | set(filter(EXPECTED.search, reach.arguments)),
    )


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _judges(path: str, text: str, base: Tree) -> bool:
    """Whether a script that the check runs is the judge, as opposed to the code being judged."""
    if PRODUCT.search(path) and not CHECKER.search(posixpath.basename(path)):
        return False
    if CHECKER.search(path) or not path.endswith((".py", "js", ".ts")) or LOOKS_AROUND.search(text):
        return True
    # A script that imports nothing of the repository can only be made to pass by changing it.
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"^.*\b(?:import|require)\b.*", text, re.M))))
    return any(imported & {_stem(other), other.partition("/")[0]} for other in base.files if other != path)
