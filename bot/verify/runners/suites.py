"""Finds a repository's test suites, and the runner behind each."""

import asyncio
import posixpath
import re
from dataclasses import dataclass
from typing import Literal

from bot.config import Repo, Suite
from bot.errors import LoopbotError
from bot.verify.runners.reach import Reach, follow
from bot.verify.trees import Tree, inside, json_object
from bot.workspace.projects import PYTHON_TEST, matching, node_projects, python_projects, under

Runner = Literal["pytest", "node", "vitest", "jest"]

INVOCATION: dict[Runner, str] = {
    "pytest": r"(?<![\w.-])py\.?test(?![\w./-])",
    "vitest": r"(?<![\w.-])vitest(\.mjs)?(?![\w./-])",
    "jest": r"(?<![\w.-])(jest(\.js)?|react-scripts test)(?![\w./-])",
    "node": r"(?<![\w.-])(node|tsx) ([^;&|\n]* )?--test(?![\w-])",
}
PYTHON = (".py",)
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
NPM_SCRIPT = re.compile(
    r"(?:npm|yarn|pnpm)(?: -s| --silent)?(?: run)? ([\w:-]+)(?: -s| --silent)?(?: --)?((?: [^;&|]*)?)"
)

OTHER_PACKAGES = re.compile(r" (--prefix|--workspaces?|-ws?|--filter|-r|--recursive|--cwd)\b")
REPORTING = re.compile(r"( -\S+| >)? \{junit\}| \S+\{junit\}\S*| --(test-)?reporter[= ]junit\b")


@dataclass(frozen=True)
class Plan:
    """A suite, and what is known about how it runs."""

    command: str  # as it is shown to people
    folder: str
    line: str  # as it is run: an npm script is spelled out, so that its runner can be given arguments
    runner: Runner | None
    reach: Reach

    def owns(self, path: str) -> bool:
        endings = {None: ("",), "pytest": PYTHON}.get(self.runner, JAVASCRIPT)
        return under(self.folder, path) and path.endswith(endings)

    def __str__(self) -> str:
        shown = self.command.replace(" {tests}", "")
        shown = (REPORTING.sub("", shown) if self.runner else shown).replace("{junit}", "/tmp/junit.xml")
        return shown if self.folder == "." else f"cd {self.folder} && {shown}"


def runner_in(text: str) -> Runner | None:
    found = [runner for runner, pattern in INVOCATION.items() if re.search(pattern, text)]
    return found[0] if len(found) == 1 else None


async def find_suites(repo: Repo, tree: Tree) -> list[Plan]:
    suites = repo.test or [*await asyncio.to_thread(_python_suites, tree), *await _node_suites(tree)]
    if not suites:
        raise LoopbotError(
            f"I found no way to run the tests of {repo.name}: I know pytest, node:test, Vitest and Jest. "
            f"Set `test` under [repos.{repo.name}] in loopbot.toml, or pass --test."
        )
    return [await _plan(suite, tree) for suite in suites]


async def _plan(suite: Suite, tree: Tree) -> Plan:
    folder, command = posixpath.normpath(suite.folder), suite.command
    if moved := re.fullmatch(r"cd ([\w./-]+) && ((?:(?!\bcd ).)+)", command):
        folder, command = inside(folder, moved[1]), moved[2]
    if not any(under(folder, path) for path in tree.files):
        raise LoopbotError(f"The test folder {folder} is not in the repository. Correct `folder` in `test`.")
    reach = await follow(tree, command, folder)
    line = _spell_out(command, await tree.scripts(folder))
    return Plan(command, folder, line, runner_in(line) or runner_in(reach.text), reach)


def _spell_out(command: str, scripts: dict[str, str]) -> str:
    call = NPM_SCRIPT.fullmatch(command)
    if not call or call[1] not in scripts or OTHER_PACKAGES.search(call[2]):
        return command
    others = {name: text for name, text in scripts.items() if name != call[1]}
    stages = [others.get(f"pre{call[1]}", ""), scripts[call[1]] + call[2], others.get(f"post{call[1]}", "")]
    parts = [part for stage in stages if stage for part in stage.split(" && ")]
    return " && ".join(_spell_out(part, others) for part in parts)


def _python_suites(tree: Tree) -> list[Suite]:
    tests, folders = matching(tree.files, PYTHON_TEST), python_projects(tree.files)
    if tests in (["test.py"], ["tests.py"]):  # names that pytest does not look for
        return [Suite(command=f"python -m pytest {tests[0]}")]
    untested = "package.json" not in tree.files and any(path.endswith(PYTHON) for path in tree.files)
    if not folders and (tests or untested):
        folders = ["."]
    return [Suite(command="python -m pytest", folder=folder) for folder in folders]


async def _node_suites(tree: Tree) -> list[Suite]:
    projects = await asyncio.to_thread(node_projects, tree.files)
    suites: list[Suite] = []
    for folder, own in projects.items():
        if not any(under(suite.folder, folder) for suite in suites):
            command = await _node_command(tree, folder, own)
            suites += [Suite(command=command, folder=folder)] if command else []
    if (
        not suites
        and projects.get(".")
        and "no test specified" not in (await tree.scripts(".")).get("test", "no test specified")
    ):
        return [Suite(command="npm test")]
    return suites


async def _node_command(tree: Tree, folder: str, tests: list[str]) -> str | None:
    if runner_in(_spell_out("npm test", await tree.scripts(folder))):
        return "npm test"
    package = json_object(await tree.text(inside(folder, "package.json")))
    if "workspaces" in package or inside(folder, "pnpm-workspace.yaml") in tree.files:
        return None
    installed = {*(package.get("dependencies") or ()), *(package.get("devDependencies") or ())}
    if tests and "vitest" in installed:
        return "npx vitest run"
    if tests and "jest" in installed:
        return "npx jest"
    return "node --test" if await uses_node_test(tree, tests) else None


async def uses_node_test(tree: Tree, tests: list[str]) -> bool:
    return any(["node:test" in await tree.text(path) for path in tests[:10]])
