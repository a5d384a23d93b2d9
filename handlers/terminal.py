"""`loopbot fix` and `loopbot goal`: from their options to a run, with no Slack."""

import asyncio
from collections.abc import Sequence
from typing import Any

from bot.config import Config
from bot.errors import UsageError
from bot.runs.goals import caps_from, goal_from, goal_spec, title_from
from bot.runs.spec import RunSpec
from bot.settings import Settings
from handlers.loading import loading
from handlers.local import load_with_repo, require_repository
from handlers.wiring import make_benches


def fix(report: str, rounds: str | None, budget: str | None, as_json: bool, **where: Any) -> int:
    if not report.strip():
        raise UsageError("Describe the bug, as its reporter would.")
    settings, config, repo = load_with_repo(**where)
    caps = caps_from(config.caps, rounds, budget)
    spec = RunSpec(kind="fix", task=report, title=title_from(f"Fix: {report}"), repo=repo.name, caps=caps)
    return _run(settings, config, spec, as_json)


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
    return _run(settings, config, spec, as_json)


def _run(settings: Settings, config: Config, spec: RunSpec, as_json: bool) -> int:
    """A mistake in the set-up is named first, since the model's libraries take a second to load."""
    assert spec.repo
    asyncio.run(require_repository(make_benches(settings, config), config.repo(spec.repo)))
    with loading():
        from handlers.foreground import run_here

    return asyncio.run(run_here(settings, config, spec, as_json))
