"""What passes on the base, and what already fails there. It is kept on disk."""

import asyncio
import json
import secrets
from dataclasses import astuple, dataclass
from pathlib import Path

from bot.errors import LoopbotError
from bot.gates.proof import Case, mostly_not_run
from bot.text import fingerprint
from bot.verify.runners.results import excerpt
from bot.verify.runners.running import Selection, SuiteRun, Tester
from bot.verify.runners.suites import Plan, uses_node_test
from bot.verify.trees import Tree
from bot.workspace.projects import JAVASCRIPT_TEST, matching

FORMAT = 2
REMEDY = "Correct `setup`, `services` or `test` for the repository in loopbot.toml (or --setup and --test)."


@dataclass(frozen=True)
class Baseline:
    cases: dict[str, Case]
    clean: list[int]  # suites that exit with 0
    status_only: list[int]
    seconds: float


async def load_baseline(tester: Tester) -> Baseline:
    bench = tester.bench
    settings = bench.repo.model_dump_json(include={"env", "services", "mounts"})
    key = [FORMAT, bench.base, bench.environment.key, settings, [(plan.line, plan.folder) for plan in tester.plans]]
    path = bench.cache / f"{fingerprint(json.dumps(key), 32)}.jsonl"
    baseline = await asyncio.to_thread(_load, path)
    if not baseline:
        baseline = await _measure(tester)
        await asyncio.to_thread(_save, path, baseline)
    return baseline


async def _measure(tester: Tester) -> Baseline:
    run = await tester.run(tester.bench.base, Selection())
    if run.problem:
        raise _blocked(f"they {run.problem}", run)
    for index, code in run.exit_codes.items():
        plan = tester.plans[index]
        if code in (126, 127):
            raise _blocked(f"`{plan}` names a command that cannot be run", run)
        if index in run.silent and (code or "{junit}" in plan.line):
            raise _blocked(f"`{plan}` exited with {code} and left no results", run)
    # The runner hides behind something that keeps our options from it, such as tox; or Node runs plain scripts.
    plain = [index for index, plan in enumerate(tester.plans) if await _runs_plain_scripts(plan, run, tester.base)]
    if blind := sorted({*run.silent, *plain}):
        tester.status_only = blind
        run = await tester.run(tester.bench.base, Selection())
    if mostly_not_run(run.cases):
        broken = [case for case in run.cases.values() if case.outcome in ("error", "skipped")]
        run.output = broken[0].text or run.output
        raise _blocked(f"{len(broken)} of {len(run.cases)} give an error or are skipped", run)
    clean = [index for index, code in run.exit_codes.items() if code == 0]
    return Baseline(run.cases, clean, list(tester.status_only), run.seconds)


async def _runs_plain_scripts(plan: Plan, run: SuiteRun, base: Tree) -> bool:
    if plan.runner != "node" or any(case.name and plan.owns(case.file) for case in run.cases.values()):
        return False
    files = list(filter(plan.owns, matching(base.files, JAVASCRIPT_TEST)))
    return bool(files) and not await uses_node_test(base, files)


def _blocked(cause: str, run: SuiteRun) -> LoopbotError:
    return LoopbotError(
        f"The tests do not work before any change: {cause}. {REMEDY}\n{excerpt(run.output, 800)}".strip()
    )


def _load(path: Path) -> Baseline | None:
    try:
        with path.open() as lines:
            summary, *rows = map(json.loads, lines)
        return Baseline({row[0]: Case(*row) for row in rows}, *summary)
    except (OSError, ValueError, TypeError):
        return None


def _save(path: Path, baseline: Baseline) -> None:
    rows = [
        (baseline.clean, baseline.status_only, baseline.seconds),
        *(astuple(case)[:-1] for case in baseline.cases.values()),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    draft.write_text("\n".join(json.dumps(row) for row in rows))
    draft.replace(path)
