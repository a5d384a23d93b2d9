"""The parts that the loops and the commands work with."""

from dataclasses import dataclass

from bot.access import Gatekeeper
from bot.config import Config, Repo
from bot.github.client import GitHub, slug_of
from bot.model.client import Model
from bot.prompts import Prompts
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store.database import Database
from bot.verify.benches import Benches


@dataclass(frozen=True)
class Parts:
    db: Database
    config: Config
    model: Model
    prompts: Prompts
    benches: Benches
    slack: Slack
    directory: Directory
    gatekeeper: Gatekeeper
    github: GitHub | None
    github_api_url: str

    def slug(self, repo: Repo) -> str | None:
        return slug_of(repo, self.github_api_url)
