"""A watch on a channel, and the repository that it stands for."""

import re
from functools import partial
from typing import Literal

from pydantic import BaseModel
from sqlmodel import Session, select

from bot.config import Config
from bot.model.clerk import Clerk
from bot.parts import Parts
from bot.store.tables import Loop, Report


class WatchSpec(BaseModel):
    repo: str | None = None
    fix: Literal["auto", "ask", "off"] = "auto"
    report_to: str | None = None


def watch_key(channel: str) -> str:
    return f"watch:{channel}"


def watch_of(session: Session, channel: str) -> Loop | None:
    return session.exec(select(Loop).where(Loop.key == watch_key(channel))).first()


def fixed_repo(config: Config, watch: Loop) -> str | None:
    """The repository of all its reports, unless triage has to choose."""
    if named := watch.spec["repo"]:
        return next((name for name in config.repos if name.casefold() == named.casefold()), None)
    return next(iter(config.repos)) if len(config.repos) == 1 else None


async def default_repo(parts: Parts, channel: str, text: str) -> str | None:
    """The repository of the channel's watch, else the only one, else the only one that the text names."""
    repos, watch = list(parts.config.repos), await parts.db.transact(partial(watch_of, channel=channel))
    if watch and (fixed := fixed_repo(parts.config, watch)):
        return fixed
    if len(repos) > 1:
        repos = [name for name in repos if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text)]
    return repos[0] if len(repos) == 1 else None


async def clerk_for(parts: Parts, report: Report) -> Clerk:
    """The report's watch pays."""
    return parts.clerk(await parts.db.transact(lambda session: session.get_one(Loop, report.loop_id)))
