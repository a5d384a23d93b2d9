"""Everything that a proof or a check needs to run a repository's code."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from bot.config import Repo
from bot.workspace.environment import Environment
from bot.workspace.mirror import Mirror


@dataclass(frozen=True)
class Bench:
    repo: Repo
    mirror: Mirror
    environment: Environment
    base: str
    slots: asyncio.Semaphore  # bounds the suites that run at once
    cache: Path  # a folder for baselines
    suite_seconds: float
