"""The parts that the loops and the commands work with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.access import Gatekeeper
from bot.config import Config, Repo
from bot.github.client import GitHub, slug_of
from bot.model.accounts import Account
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.prompts import Prompts
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store.database import Database
from bot.store.inbox_worker import Effect
from bot.store.tables import Inbox, Loop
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
    settings: Settings

    def clerk(self, payer: Loop | str, *, personal: bool = False, model: str | None = None) -> Clerk:
        """Paid by a loop, or by a person."""
        transact = self.db.transact
        account = (
            Account(transact, person=payer)
            if isinstance(payer, str)
            else Account.of_loop(transact, payer, personal=personal)
        )
        return Clerk.of(self.model, self.prompts, account, model)

    def slug(self, repo: Repo) -> str | None:
        return slug_of(repo, self.settings.github_api_url)


Handlers = dict[str, Callable[[Parts, Inbox], Awaitable[Effect | None]]]  # by the kind of inbox item
