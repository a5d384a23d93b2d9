"""Keeps the bot's own credentials out of whatever it stores, says or logs."""

import base64
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from urllib.parse import quote

from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError

from bot.config import Config
from bot.errors import UsageError
from bot.settings import Settings

Redact = Callable[[str], str]

MASK = "[secret]"
SHORTEST = 12  # a shorter value, such as the password "postgres", is also an ordinary word
URL_PASSWORD = re.compile(r"://(?:[^/:@]*:|(?=[^/:@]{32}))([^/@]+)@")  # or a token in place of the user's name
REFERENCE = re.compile(r"\$\{(\w+)\}")


def redactor(secrets: Iterable[str]) -> Redact:
    return partial(mask, [secret for secret in secrets if len(secret) >= SHORTEST])


def mask(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def forms_of(secrets: Iterable[str]) -> set[str]:
    """As they are, and as a command that was given them may print them: in an address, or in base64."""
    plain = {secret for secret in secrets if len(secret) >= 4}
    quoted = {quote(os.fsencode(secret), safe="") for secret in plain}
    return plain | quoted | {base64.b64encode(os.fsencode(s)).decode().rstrip("=") for s in plain if len(s) >= 7}


def references(table: Mapping[str, str]) -> list[str]:
    """The variables that a table of loopbot.toml draws on."""
    return [name for value in table.values() for name in REFERENCE.findall(value)]


def filled_in(table: Mapping[str, str], variables: Mapping[str, str], owner: str) -> dict[str, str]:
    for name in references(table):
        if not variables.get(name):
            raise UsageError(
                f"{owner} needs {name}, which is not set. The operator adds it to .env or the environment."
            )
    return {key: REFERENCE.sub(lambda found: variables[found[1]], value) for key, value in table.items()}


def secrets_of(settings: Settings, config: Config) -> list[str]:
    tables = [repo.setup_env for repo in config.repos.values()] + [source.env for source in config.sources.values()]
    names = [name for table in tables for name in references(table)]
    try:
        password = make_url(settings.database_url).password or ""
    except (ArgumentError, ValueError):
        password = ""
    in_addresses = [found for repo in config.repos.values() for found in URL_PASSWORD.findall(repo.url)]
    # An organisation's name is often looked up beside its token, and masking that would spoil every link to its code.
    public = " ".join(f"{r.name} {URL_PASSWORD.sub('', r.url)} {r.github} {r.branch}" for r in config.repos.values())
    looked_up = [value for name in names if (value := settings.variables.get(name, "")) not in public]
    return [*settings.tokens, password, *in_addresses, *looked_up]
