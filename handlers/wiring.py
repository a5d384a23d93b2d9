"""Joins the parts that every command needs."""

from pathlib import Path

from bot.config import Config, load_config
from bot.errors import UsageError
from bot.github.client import git_hosts
from bot.settings import Settings, load_settings
from bot.verify.benches import Benches
from bot.workspace.workspaces import Workspaces

ENV_FILE, CONFIG_FILE = Path(".env"), Path("loopbot.toml")


def load() -> tuple[Settings, Config]:
    return load_settings(ENV_FILE), load_config(CONFIG_FILE)


def make_home(settings: Settings) -> Path:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.home.chmod(0o700)
    except OSError as error:
        raise UsageError(f"{settings.home} cannot hold Loopbot's state: {error.strerror}. Set LOOPBOT_HOME.") from None
    return settings.home


def make_benches(settings: Settings, config: Config) -> Benches:
    home = make_home(settings)
    workspaces = Workspaces(
        home,
        config.sandbox,
        github_token=settings.github_token or None,
        github_hosts=git_hosts(settings.github_api_url),
        variables=settings.variables,
    )
    return Benches(workspaces, config, home)
