"""`loopbot backtest`: a pilot on a Slack export. It needs the model and nothing else."""

import asyncio
import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from bot.config import Config
from bot.errors import Unavailable, UsageError
from bot.model.accounts import Account
from bot.model.client import Model
from bot.money import usd
from bot.prompts import Prompts
from bot.settings import Settings
from bot.slack.export import open_export
from bot.store.database import Database
from bot.text import counted
from bot.triage.pilot import Pilot, try_out
from bot.triage.sampling import Sample
from handlers.printing import plain
from handlers.wiring import load, make_home


def backtest(export: Path, channel: str, sample: int, as_json: bool) -> int:
    settings, config = load()
    drawn = Sample(sample)
    with open_export(export) as opened:
        for message in opened.messages(channel):
            drawn.offer(message)
        members = opened.members() or {message.user for message in drawn.chosen if message.user}
    pilot = asyncio.run(_try_out(settings, config, drawn, members))
    if as_json:
        click.echo(json.dumps(_as_json(pilot) | {"skipped": opened.skipped}))
    else:
        skipped = f"I skipped {counted(opened.skipped, 'item')} in which nobody said anything, such as joins."
        click.echo(plain("\n".join([*_as_text(pilot), skipped, "Nothing was posted or pushed."])))
    return 1 if pilot.labelled.interrupted or (drawn.chosen and not pilot.labelled.labels) else 0


async def _try_out(settings: Settings, config: Config, sample: Sample, members: set[str]) -> Pilot:
    make_home(settings)
    async with (
        Database(settings.database_url) as db,
        Model(config, settings) as model,
    ):
        try:
            return await try_out(sample, sample.days, members, Account(db.transact), model, config, Prompts())
        except Unavailable as outage:
            if outage.needs_operator:
                raise UsageError(str(outage)) from None
            raise


def _as_json(pilot: Pilot) -> dict[str, Any]:
    return {
        "messages": pilot.sample.messages,
        "replies": pilot.sample.replies,
        "days": pilot.days,
        "sampled": len(pilot.decisions),
        "kinds": pilot.kinds,
        "model_calls": pilot.labelled.calls,
        "cost_usd": usd(pilot.labelled.cost),
        "monthly_cost_usd": usd(pilot.month.total),
        "monthly_uncapped_usd": {"triage": usd(pilot.month.triage), "fixes": usd(pilot.month.fixes)},
        "assumptions": pilot.month.assumptions,
        "trouble": pilot.labelled.trouble,
        "decisions": [asdict(decision) for decision in pilot.decisions],
    }


def _as_text(pilot: Pilot) -> list[str]:
    rows = [
        f"{datetime.fromtimestamp(float(row.ts), UTC):%F}  "
        f"{row.kind:<9}{row.action:<9}{row.severity or '':<9}{row.title}"
        for row in pilot.decisions
    ]
    assumptions = [f"  {assumption}" for assumption in pilot.month.assumptions]
    return [*rows, "", *pilot.summary(), *assumptions]
