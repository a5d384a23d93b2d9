"""Keeps the bot's own credentials out of whatever it stores, says or logs."""

import re
from collections.abc import Callable, Iterable

from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError

from bot.config import Config
from bot.settings import Settings

Redact = Callable[[str], str]

SHORTEST = 12  # a shorter value, such as the password "postgres", is also an ordinary word
URL_PASSWORD = re.compile(r"://(?:[^/:@]*:|(?=[^/:@]{32}))([^/@]+)@")  # or a token in place of the user's name
REFERENCE = re.compile(r"\$\{(\w+)\}")


def redactor(secrets: Iterable[str]) -> Redact:
    known = sorted({secret for secret in secrets if len(secret) >= SHORTEST}, key=len, reverse=True)

    def redact(text: str) -> str:
        for secret in known:
            text = text.replace(secret, "[secret]")
        return text

    return redact


def secrets_of(settings: Settings, config: Config) -> list[str]:
    tables = [repo.setup_env for repo in config.repos.values()] + [source.env for source in config.sources.values()]
    names = [name for table in tables for value in table.values() for name in REFERENCE.findall(value)]
    try:
        password = make_url(settings.database_url).password or ""
    except (ArgumentError, ValueError):
        password = ""
    in_addresses = [found for repo in config.repos.values() for found in URL_PASSWORD.findall(repo.url)]
    return [*settings.tokens, password, *in_addresses, *(settings.variables.get(name, "") for name in names)]
