"""Secrets and addresses, from the environment or .env."""

import contextlib
import os
from pathlib import Path
from typing import Annotated

from dotenv import dotenv_values
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from yarl import URL

from bot.config import explain
from bot.errors import UsageError

WHERE_TO_GET = {
    "SLACK_BOT_TOKEN": "It starts with xoxb- and is under OAuth & Permissions in the Slack app's settings.",
    "SLACK_APP_TOKEN": "It starts with xapp-: make one with connections:write under the Slack app's Basic Information.",
    "ANTHROPIC_API_KEY": "Create one in the Claude Console.",
    "GITHUB_TOKEN": "Make a fine-grained token that may write Contents and Pull requests and read Actions, Commit "
    "statuses and Issues. Leave it empty if the repository is not on GitHub.",
}
CLOUD_SECRETS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "ANTHROPIC_VERTEX_ACCESS_TOKEN")


def _token(value: str) -> str:
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise ValueError("holds a space or a character that no token has, so copy it again")
    return value


def _address(value: str) -> str:
    with contextlib.suppress(ValueError):  # whose words may quote a password
        if (url := URL(value)).scheme in ("http", "https") and url.host:
            return value.rstrip("/")
    raise ValueError("is not a web address, so start it with https:// or unset it")


Token = Annotated[str, AfterValidator(_token), Field(repr=False)]
Address = Annotated[str, AfterValidator(_address)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=str.upper, str_strip_whitespace=True)

    slack_bot_token: Token = ""
    slack_app_token: Token = ""
    slack_signing_secret: Token = ""
    anthropic_api_key: Token = ""
    github_token: Token = ""
    slack_api_url: Annotated[Address, AfterValidator(lambda url: url + "/")] = "https://slack.com/api/"
    anthropic_base_url: Address = "https://api.anthropic.com"
    github_api_url: Address = "https://api.github.com"
    loopbot_home: Path = Path("~/.local/share/loopbot")
    loopbot_database_url: str = Field("", repr=False)
    loopbot_host: str = "127.0.0.1"
    loopbot_port: int | None = Field(None, ge=0, le=65535)
    loopbot_web_token: Token = ""
    variables: dict[str, str] = Field({}, repr=False)  # all of them, for `setup_env` to draw on

    @property
    def home(self) -> Path:
        return self.loopbot_home.expanduser().resolve()

    @property
    def database_url(self) -> str:
        return self.loopbot_database_url or f"sqlite:///{self.home / 'loopbot.db'}"

    @property
    def tokens(self) -> list[str]:
        slack = [self.slack_bot_token, self.slack_app_token, self.slack_signing_secret]
        clouds = [self.variables.get(name, "") for name in CLOUD_SECRETS]
        return [*slack, *clouds, self.anthropic_api_key, self.github_token, self.loopbot_web_token]

    @property
    def http_mode(self) -> bool:
        return bool(self.slack_signing_secret and not self.slack_app_token)

    def require(self, *names: str) -> None:
        if missing := [name for name in names if not getattr(self, name.lower())]:
            raise UsageError(
                " ".join(f"{name} is not set. {WHERE_TO_GET[name]}" for name in missing)
                + " Put it in .env or in the environment; .env.example shows how."
            )


def load_settings(env_file: Path) -> Settings:
    """The environment wins over the file, and an empty value counts as unset."""
    try:
        saved = dotenv_values(env_file, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{env_file} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"{env_file} cannot be read: {error.strerror}.") from None
    variables = {name: value for source in (saved, os.environ) for name, value in source.items() if value}
    try:
        return Settings.model_validate(variables | {"VARIABLES": variables})
    except ValidationError as error:
        raise UsageError(f"In {env_file} or the environment, {explain(error)}.") from None
