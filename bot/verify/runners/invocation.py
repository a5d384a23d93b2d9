"""Tells a runner which tests to run and where to leave their results, whatever command it hides behind."""

import glob
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from bot.gates.proof import Case
from bot.verify.runners.suites import INVOCATION, Plan
from bot.verify.trees import inside

LARGE, MOST_SKIPPED = 100, 200  # files in a folder; such folders in one command line
REPORTER = "reporter.mjs"
REST_OF_COMMAND = r"""(?:'[^']*'|"[^"]*"|(?!\d?>)[^;&|<>()\n])*"""
STOPS_EARLY = re.compile(r" (-[a-z]*x|--exitfirst|--maxfail)")
OWN_JUNIT = re.compile(r"--junit-?xml[= ]([\w./-]+)(?=\s)")
NODE_PATHS = re.compile(
    r"(?<!--import)(?<!--require)(?<!-r)(?<!--loader)(?<!-reporter)(?<!-destination)(?<!-pattern)"
    r" (?!-)(\S*[*/]\S*|tests?)(?= |$)"
)


def results_path(plan: Plan, scratch: str) -> str | None:
    """None when the suite can give nothing but an exit status."""
    if plan.runner == "node":
        return f"{scratch}/results.json"
    if own := _own_junit(plan):
        return inside(plan.folder, own)
    if plan.runner == "pytest" or "{junit}" in plan.line:
        return f"{scratch}/junit.xml"
    return f"{scratch}/results.json" if plan.runner and re.search(INVOCATION[plan.runner], plan.line) else None


def shell_line(
    plan: Plan, scratch: str, files: Sequence[str], only: Sequence[Case], skipped: Sequence[str] = ()
) -> str:
    """No files means the whole suite. The last three only save time: a runner that cannot be told runs more."""
    relative = [posixpath.relpath(path, plan.folder) for path in files]
    chosen = [] if "{tests}" in plan.line else relative
    line, setup = plan.line, f"cd ./{shlex.quote(plan.folder)}"
    if own := _own_junit(plan):
        setup += f" && rm -f -- {own}"
    if plan.runner == "pytest":
        options = shlex.join([*_pytest_options(plan, scratch, chosen, only), *(f"--ignore={path}" for path in skipped)])
        setup += f' && export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS:-}} "{shlex.quote(options)}'
        line = _with_arguments(plan, ["--maxfail=0"]) if STOPS_EARLY.search(line) else line
    elif plan.runner == "node":
        setup += f' && export NODE_OPTIONS="${{NODE_OPTIONS:-}} "{shlex.quote(_node_options(plan, scratch))}'
        line = _with_arguments(plan, chosen, replacing=NODE_PATHS if chosen else None)
    elif plan.runner:
        line = _with_arguments(plan, _jest_like_arguments(plan, scratch, chosen, only))
    line = line.replace("{junit}", f"{scratch}/junit.xml").replace("{tests}", shlex.join(relative))
    return f"{setup} && (\n{line}\n)"


def off_the_way(files: Sequence[str], known: Iterable[str]) -> list[str]:
    """The large folders that pytest would search for `files` in vain. One with a conftest may affect them."""
    on_the_way = {str(folder) for path in files for folder in PurePosixPath(path).parents}
    sizes, with_conftest = Counter[str](), set[str]()
    for path in known:
        end = path.find("/")
        while end > 0 and path[:end] in on_the_way:
            end = path.find("/", end + 1)
        if end > 0:
            sizes[path[:end]] += 1
            if path.endswith("/conftest.py"):
                with_conftest.add(path[:end])
    return [folder for folder, size in sizes.most_common(MOST_SKIPPED) if size >= LARGE and folder not in with_conftest]


def shown_line(plan: Plan, files: Sequence[str]) -> str:
    """What `shell_line` runs, for a receipt: without the options that only collect results."""
    named = shlex.join(posixpath.relpath(path, plan.folder) for path in files)
    line = plan.line.replace("{junit}", "junit.xml").replace(" {tests}", f" {named}".rstrip())
    line += f"  # only {named}" if files and plan.runner and "{tests}" not in plan.line else ""
    return line if plan.folder == "." else f"cd {shlex.quote(plan.folder)} && {line}"


def _own_junit(plan: Plan) -> str | None:
    """A results file that the command names for itself, which pytest prefers to ours."""
    named = set(OWN_JUNIT.findall(plan.reach.text))
    return named.pop() if len(named) == 1 and plan.runner == "pytest" and "{junit}" not in plan.line else None


def _with_arguments(plan: Plan, arguments: Sequence[str], replacing: re.Pattern[str] | None = None) -> str:
    assert plan.runner
    call = re.search(f"(?:{INVOCATION[plan.runner]})(?P<rest>{REST_OF_COMMAND})", plan.line)
    if not call or re.search(r"""["']""", re.sub(r"""'[^']*'|"[^"]*\"""", "", plan.line[: call.start()])):
        return plan.line
    rest = replacing.sub("", call["rest"]) if replacing else call["rest"]
    return f"{plan.line[: call.start('rest')]}{rest} {shlex.join(arguments)} {plan.line[call.end() :]}"


def _pytest_options(plan: Plan, scratch: str, files: Sequence[str], only: Sequence[Case]) -> list[str]:
    options = ["--continue-on-collection-errors", "--maxfail=0", "--tb=short"]
    if "{junit}" not in plan.line:
        options.append(f"--junitxml={scratch}/junit.xml")
    if files:
        options += ["-o", f"python_files={shlex.join(glob.escape(path) for path in files)}"]
    names = sorted({case.name.partition("[")[0].rpartition("::")[2].partition(" ")[0] for case in only})
    if names and all(name.isidentifier() for name in names):
        options += ["-k", " or ".join(names)]
    return options


def _node_options(plan: Plan, scratch: str) -> str:
    options = f"--test-reporter={scratch}/{REPORTER} --test-reporter-destination={scratch}/results.json"
    # Node wants as many destinations as reporters, and pairs them in order.
    if not re.search(r"--test-reporter[= ]", plan.reach.text):
        options += " --test-reporter=spec"
    if "--test-reporter-destination" not in plan.reach.text:
        options += " --test-reporter-destination=stdout"
    return options


def _jest_like_arguments(plan: Plan, scratch: str, files: Sequence[str], only: Sequence[Case]) -> list[str]:
    results = f"{scratch}/results.json"
    if plan.runner == "vitest":
        arguments = [*files, *([] if "--run" in plan.line else ["--run"])]
        report = ["--reporter=default", "--reporter=json", f"--outputFile.json={results}"]
    else:
        arguments = ["--ci", "--watchAll=false", *map(re.escape, files)]
        report = ["--json", f"--outputFile={results}"]
    titles = [re.sub(r"[^\w ]", ".", case.name.rpartition(" > ")[2]) for case in only]
    if titles and not any("0x" in case.name or " #" in case.name for case in only):
        arguments.append(f"--testNamePattern={'|'.join(titles)}")
    return arguments if "{junit}" in plan.line else arguments + report
