"""`loopbot demo --web`: the playground's chat page, on the bot's own server and behind its token."""

import asyncio
import sys
from pathlib import Path

import click

from bot.money import dollars, micro
from bot.playground.chat import Chat, Mode, lines
from bot.playground.stage import open_stage
from handlers.demo import setups
from handlers.serve import running_bot, until_signalled
from handlers.web.server import POLICY, web_token

SCRIPTED = "The model only recites lines, and its costs are pretend. The bot, the tests, the gates and git really run."
LIVE = (
    "Real Claude, on your key: at most {run} a run and {day} a day, counted from this start. "
    "It works on a copy of {repo}, which is deleted when the demo ends."
)


async def play_in_browser(folder: Path, live: bool, path: str | None) -> int:
    with until_signalled():
        async with open_stage(folder, lines.script()) as stage:
            setup = await (setups.live(stage, path) if live else setups.scripted(stage))
            (repo,), caps = setup.config.repos, setup.config.caps
            limits = {"run": dollars(micro(caps.run_usd)), "day": dollars(micro(caps.day_usd))}
            notice = LIVE.format(repo=repo, **limits) if live else f"{SCRIPTED} {setup.warning}".strip()
            chat = Chat(stage, Mode(live, repo, path is None, notice), POLICY)
            labelled = f"{'LIVE' if live else 'SCRIPTED'}. {notice}"
            async with running_bot(setup.settings, setup.config, chat.routes(), labelled) as bot:
                await chat.watch()
                link = f"{bot.url}/chat?token={web_token(setup.settings)}"
                click.echo(f"{labelled}\n\nOpen {link}\nCtrl-C ends the demo.")
                # Other users of the machine can read a browser's arguments, and a live token spends money.
                if sys.stdout.isatty() and not live:
                    await asyncio.to_thread(click.launch, link)
                await asyncio.Event().wait()
    return 0
