"""The three stand-ins together, with the settings that point a bot at them."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from bot.playground.github import LocalGitHub
from bot.playground.model import Script, ScriptedModel
from bot.playground.slack import LocalSlack


@dataclass
class Stage:
    folder: Path
    slack: LocalSlack
    github: LocalGitHub
    model: ScriptedModel

    @property
    def variables(self) -> dict[str, str]:
        return {
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_APP_TOKEN": self.slack.app_token,
            "SLACK_API_URL": self.slack.api_url,
            "ANTHROPIC_API_KEY": self.model.api_key,
            "ANTHROPIC_BASE_URL": self.model.url,
            "GITHUB_TOKEN": self.github.token,
            "GITHUB_API_URL": self.github.api_url,
            "LOOPBOT_HOME": str(self.folder / "home"),
            "LOOPBOT_PORT": "0",
        }


@contextlib.asynccontextmanager
async def open_stage(folder: Path, script: Script) -> AsyncIterator[Stage]:
    async with LocalSlack() as slack, LocalGitHub(folder / "github") as github, ScriptedModel(script) as model:
        yield Stage(folder, slack, github, model)
