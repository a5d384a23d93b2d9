"""`loopbot doctor`."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import click

from bot.config import Config
from bot.errors import LoopbotError
from bot.secrets import redactor, secrets_of
from bot.settings import Settings
from handlers.printing import plain
from handlers.setup import checks
from handlers.wiring import load


def doctor() -> int:
    failures = asyncio.run(_examine(*load()))
    click.echo(f"\n{failures} to mend." if failures else "\nAll is well. Start the bot with `loopbot serve`.")
    return 1 if failures else 0


async def _examine(settings: Settings, config: Config) -> int:
    redact, failed = redactor(secrets_of(settings, config)), list[str]()

    async def check(name: str, run: Callable[[], Awaitable[str]], *, needs: bool = True) -> bool:
        mark, colour, text = "skip", "yellow", "after the failure above is mended"
        if needs:
            try:
                mark, colour, text = "ok", "green", await run()
            except LoopbotError as error:
                mark, colour, text = "FAIL", "red", str(error)
                failed.append(name)
        said = plain(redact(text)).replace("\n", "\n      ")
        click.echo(f"{click.style(mark.ljust(5), fg=colour)} {click.style(name, bold=True)}: {said}")
        return mark == "ok"

    stored = await check("Database", partial(checks.database, settings))
    slack = await check("Slack bot token", partial(checks.bot_token, settings))
    scoped = await check("Slack scopes", partial(checks.scopes, settings), needs=slack)
    await check("Slack events", partial(checks.events, settings), needs=slack)
    await check("Who may use it", partial(checks.people, settings, config), needs=scoped)
    await check("Channels", partial(checks.channels, settings), needs=scoped and stored)
    await check("Models and prices", partial(checks.models, settings, config))
    await check("GitHub token", partial(checks.github, settings))
    confined = await check("Sandbox", partial(checks.sandbox, settings, config))
    for name, repo in config.repos.items():
        reached = await check(f"Repository {name}", partial(checks.repository, settings, config, repo))
        await check(f"Pushing to {name}", partial(checks.pushing, settings, config, repo), needs=reached)
        ready = await check(
            f"Setup of {name}", partial(checks.setup, settings, config, repo), needs=reached and confined
        )
        await check(f"Tests of {name}", partial(checks.tests, settings, config, repo), needs=ready)
    return len(failed)
