"""`loopbot init`: asks, checks each answer, and saves it at once, so that it can be broken off and run again."""

import asyncio
import os
import re
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click
import tomlkit
from dotenv import set_key
from pydantic import ValidationError

from bot.config import Config, Repo, explain
from bot.errors import LoopbotError
from bot.settings import WHERE_TO_GET, Settings
from handlers.printing import plain
from handlers.setup import checks
from handlers.setup.manifest import creation_link
from handlers.wiring import CONFIG_FILE, ENV_FILE, load

Check = Callable[[str], Coroutine[Any, Any, str]]


def init() -> int:
    settings, config = load()
    click.secho("1. The Slack app", bold=True)
    click.echo(f"Open this link, pick your workspace, and press Create and then Install:\n\n{creation_link()}\n")
    settings = _token(settings, "SLACK_BOT_TOKEN", checks.scopes)
    if not settings.http_mode:
        settings = _token(settings, "SLACK_APP_TOKEN", checks.events)
    click.secho("\n2. Claude", bold=True)
    if config.models.provider == "anthropic":
        settings = _token(settings, "ANTHROPIC_API_KEY", lambda trial: checks.models(trial, config))
    click.secho("\n3. Your repository", bold=True)
    settings = _token(settings, "GITHUB_TOKEN", checks.github)
    _repository(settings, config)
    click.secho("\n4. Who may use it", bold=True)
    _access(settings, config)
    click.echo(
        f"\nSaved in {ENV_FILE} and {CONFIG_FILE}. `loopbot doctor` tries the rest; `loopbot serve` starts the bot."
    )
    return 0


def _ask(question: str, check: Check, *, default: str = "", secret: bool = False) -> str:
    while True:
        typed = click.prompt(question, default=default, hide_input=secret, show_default=bool(default) and not secret)
        answer: str = typed.strip().strip("\"'")
        try:
            click.secho(f"  ok: {plain(asyncio.run(check(answer)))}", fg="green")
        except ValidationError as error:
            click.secho(f"  {explain(error)}.", fg="red")
        except LoopbotError as error:
            click.secho(f"  {plain(str(error))}", fg="red")
        else:
            return answer


def _token(settings: Settings, name: str, check: Callable[[Settings], Coroutine[Any, Any, str]]) -> Settings:
    def with_token(token: str) -> Settings:
        return Settings.model_validate(settings.model_dump(by_alias=True) | {name: token})

    known = getattr(settings, name.lower())
    click.echo(WHERE_TO_GET[name])
    question = f"{name} (Enter keeps the one that is set)" if known else name
    token = _ask(question, lambda answer: check(with_token(answer)), default=known, secret=True)
    _make_private(ENV_FILE)
    if token:
        set_key(ENV_FILE, name, token, quote_mode="auto")
    if token != known and os.environ.get(name):
        click.secho(
            f"  {name} is also set in the environment, which wins over {ENV_FILE}. Unset it there.", fg="yellow"
        )
    return with_token(token)


def _repository(settings: Settings, config: Config) -> None:
    async def check(answer: str) -> str:
        return await checks.repository(settings, config, _repo_at(answer)) if answer else "no repository added"

    if config.repos:
        click.echo(f"Set up already: {', '.join(config.repos)}.")
    if answer := _ask("Its clone address, owner/name on GitHub, or a local path (Enter skips)", check):
        repo = _repo_at(answer)
        taken = {name.casefold() for name, other in config.repos.items() if other.url != repo.url}
        name = repo.name
        while name.casefold() in taken:
            name = click.prompt(f"Another repository is called {name}. A name for this one").strip()
        _save(["repos", name], "url", repo.url)


def _repo_at(answer: str) -> Repo:
    if (path := Path(answer).expanduser()).is_dir():
        answer = str(path.resolve())
    elif re.fullmatch(r"[\w-]+/[\w.-]+", answer):
        answer = f"https://github.com/{answer}"
    return Repo(name=re.split("[/:]", answer.rstrip("/"))[-1].removesuffix(".git"), url=answer)


def _access(settings: Settings, config: Config) -> None:
    for key, question in (
        ("group", "A user group's handle, if not all full members may command it"),
        ("operator", "Your member ID, for notices about spend and outages"),
    ):

        def check(answer: str, key: str = key) -> Coroutine[Any, Any, str]:
            return checks.people(settings, Config.model_validate({"access": {key: answer.strip("-") or None}}))

        known = getattr(config.access, key) or ""
        hint = "Enter keeps it, - removes it" if known else "Enter skips"
        _save(["access"], key, _ask(f"{question} ({hint})", check, default=known).strip("-"))


def _save(section: list[str], key: str, value: str) -> None:
    """Whatever else the file holds stays as it is, comments too."""
    document = tomlkit.parse(CONFIG_FILE.read_text(encoding="utf-8-sig") if CONFIG_FILE.exists() else "")
    table: Any = document
    for name in section:
        table = table.setdefault(name, tomlkit.table(is_super_table=name != section[-1]))
    if value:
        table[key] = value
    else:
        table.pop(key, None)
    _make_private(CONFIG_FILE)  # an address may hold a password
    CONFIG_FILE.write_text(tomlkit.dumps(document), encoding="utf-8")


def _make_private(file: Path) -> None:
    file.touch(mode=0o600)
    file.chmod(0o600)
