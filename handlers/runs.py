"""`loopbot runs`, and how any run is printed."""

import asyncio
import json
import re
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
from sqlmodel import Session, col, select

from bot.errors import UsageError
from bot.model.spending import spent_by_run
from bot.money import dollars, usd
from bot.runs.receipt import Line, receipt
from bot.runs.trail import trail_of
from bot.store.database import Database, Work
from bot.store.tables import Run
from handlers.printing import plain, print_lines
from handlers.wiring import load, make_home

LISTED = 50


def runs(run_id: str | None, as_json: bool) -> int:
    settings, _ = load()
    work: Work[object] = partial(_print_list, home=make_home(settings), as_json=as_json)
    if run_id is not None:
        if not (number := re.fullmatch(r"[Rr#]?([0-9]{1,9})", run_id.strip())):
            raise UsageError(f"{run_id} is no run id. `loopbot runs` lists them.")
        work = partial(print_run, run_id=int(number[1]), home=settings.home, as_json=as_json)

    async def look() -> None:
        async with Database(settings.database_url) as db:
            await db.read(work)

    asyncio.run(look())
    return 0


def print_run(session: Session, run_id: int, home: Path, as_json: bool) -> str | None:
    """Returns its ending."""
    if not (run := session.get(Run, run_id)):
        raise UsageError(f"There is no run {run_id}. `loopbot runs` lists them.")
    facts = _facts(session, run, home)
    if as_json:
        click.echo(json.dumps(facts))
        return run.ending
    lines = [Line(mark.label, f"{mark.result}. {mark.reason}") for mark in trail_of(session, run_id).marks]
    lines += [line for line in receipt(run, spent_by_run(session, run_id)) if line.label not in ("Before", "After")]
    if facts["patch"]:
        lines.append(Line("Patch", f"git apply {facts['patch']}"))
    print_lines(
        f"R{run.id} {run.ending or run.state}. {run.reason or run.activity}", lines, run.outcome.get("summary", "")
    )
    return run.ending


def _print_list(session: Session, home: Path, as_json: bool) -> None:
    recent = session.exec(select(Run).order_by(col(Run.id).desc()).limit(LISTED)).all()
    if as_json:
        click.echo(json.dumps({"runs": [_facts(session, run, home) for run in recent]}))
        return
    if not recent:
        click.echo("No runs yet.")
    for run in reversed(recent):
        began, cost = (
            time.strftime("%F %H:%M", time.localtime(run.created)),
            dollars(spent_by_run(session, run.id).amount),
        )
        click.echo(
            plain(f"R{run.id:<5} {began}  {run.kind:<5} {run.ending or run.state:<9} {cost:>8}  {run.spec['title']}")
        )


def _facts(session: Session, run: Run, home: Path) -> dict[str, Any]:
    spent = spent_by_run(session, run.id)
    return {
        "run": run.id,
        "ending": run.ending,
        "reason": run.reason,
        "rounds": run.rounds,
        "model_calls": spent.calls,
        "cost_usd": usd(spent.amount),
        "patch": _patch_file(run, home),
        "kind": run.kind,
        "state": run.state,
        "repo": run.repo,
        "title": run.spec["title"],
    }


def _patch_file(run: Run, home: Path) -> str | None:
    if not run.patch:
        return None
    path = home / "patches" / f"R{run.id}.patch"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(run.patch)
    return str(path)
