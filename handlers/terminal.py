"""`loopbot fix` and `loopbot goal`: one run, in this process, with no Slack."""

import asyncio
import signal
from collections.abc import Sequence
from functools import partial
from typing import Any

from rich.console import Console
from rich.text import Text
from sqlmodel import Session

from bot.config import Config
from bot.errors import UsageError
from bot.model.spending import spent_by_run
from bot.money import dollars, micro
from bot.runs.goals import caps_from, goal_from, goal_spec, title_from
from bot.runs.queue import start_run, stop_run, unattended
from bot.runs.spec import RunSpec
from bot.settings import Settings
from bot.store.database import Database
from bot.store.tables import Run
from handlers.local import load_with_repo, require_repository
from handlers.runs import print_run
from handlers.worker import open_worker


def fix(report: str, rounds: str | None, budget: str | None, as_json: bool, **where: Any) -> int:
    if not report.strip():
        raise UsageError("Describe the bug, as its reporter would.")
    settings, config, repo = load_with_repo(**where)
    caps = caps_from(config.caps, rounds, budget)
    spec = RunSpec(kind="fix", task=report, title=title_from(f"Fix: {report}"), repo=repo.name, caps=caps)
    return asyncio.run(_run(settings, config, spec, as_json))


def goal(
    text: str,
    check: str | None,
    at_least: str | None,
    at_most: str | None,
    allow: Sequence[str],
    rounds: str | None,
    budget: str | None,
    as_json: bool,
    **where: Any,
) -> int:
    settings, config, repo = load_with_repo(**where)
    spec = goal_spec(
        text, repo.name, goal_from(check, at_least, at_most, allow), caps_from(config.caps, rounds, budget)
    )
    return asyncio.run(_run(settings, config, spec, as_json))


async def _run(settings: Settings, config: Config, spec: RunSpec, as_json: bool) -> int:
    assert spec.repo
    async with open_worker(settings, config) as worker:
        await require_repository(worker.benches, config.repo(spec.repo))
        for run_id, *_, stopped_by in await worker.db.transact(unattended):
            if stopped_by:  # left behind by a command that was killed
                await worker.continue_run(run_id)
        run = await worker.db.transact(partial(start_run, spec=spec))
        interrupted = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
        async with asyncio.TaskGroup() as group:
            helpers = [
                group.create_task(_show_progress(worker.db, run.id)),
                group.create_task(_stop_when(interrupted, worker.db, run.id)),
            ]
            await worker.continue_run(run.id)
            for helper in helpers:
                helper.cancel()
        ending = await worker.db.transact(partial(print_run, run_id=run.id, home=settings.home, as_json=as_json))
    return 0 if ending == "done" else 1


async def _stop_when(interrupted: asyncio.Event, db: Database, run_id: int) -> None:
    await interrupted.wait()
    await db.transact(partial(stop_run, run_id=run_id, by="an interrupt in the terminal"))


async def _show_progress(db: Database, run_id: int) -> None:
    """One line that changes in a terminal; in a log, a line for each round."""
    console, last_round = Console(stderr=True), 0
    with console.status("") as status:
        while True:
            rounds, line = await db.transact(partial(_progress, run_id=run_id))
            status.update(Text(line))
            if rounds != last_round and not console.is_terminal:
                console.print(Text(line), soft_wrap=True)
            last_round = rounds
            await asyncio.sleep(0.5)


def _progress(session: Session, run_id: int) -> tuple[int, str]:
    run, spent = session.get_one(Run, run_id), spent_by_run(session, run_id, in_flight=False)
    caps = run.spec["caps"]
    money = f"{dollars(spent.amount)} of {dollars(micro(caps['usd']))}"
    return (
        run.rounds,
        f"round {max(run.rounds, 1)} of {caps['rounds']} · step {spent.calls + 1} · {money} · {run.activity}",
    )
