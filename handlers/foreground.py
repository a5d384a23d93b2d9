"""One run in this process, with its progress on standard error and Ctrl-C as its stop."""

import asyncio
import signal
from functools import partial

from rich.console import Console
from rich.text import Text
from sqlmodel import Session

from bot.config import Config
from bot.model.spending import spent_by_run
from bot.money import dollars, micro
from bot.runs.queue import start_run, stop_run, unattended
from bot.runs.spec import RunSpec
from bot.settings import Settings
from bot.store.database import Database
from bot.store.tables import Run
from handlers.runs import print_run
from handlers.worker import open_worker


async def run_here(settings: Settings, config: Config, spec: RunSpec, as_json: bool) -> int:
    async with open_worker(settings, config) as worker:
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
        ending = await worker.db.read(partial(print_run, run_id=run.id, home=settings.home, as_json=as_json))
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
