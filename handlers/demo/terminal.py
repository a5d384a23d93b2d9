"""The main job, played in the terminal."""

import re
from html import unescape
from pathlib import Path

from rich.console import Console
from rich.panel import Panel
from rich.text import Text
from sqlmodel import select

from bot.errors import LoopbotError
from bot.playground import story
from bot.playground.chat.markup import EMOJI
from bot.playground.server import Json
from bot.playground.slack import LocalSlack, buttons, visible_text
from bot.playground.stage import Stage, open_stage
from bot.runs.spec import Outcome
from bot.store.tables import Run
from handlers.demo.setups import SAMPLE, scripted
from handlers.serve import running_bot

SECONDS = 120
INTRODUCTION = (
    "The real bot, against a Slack and a GitHub on this machine.\n"
    "The model is SCRIPTED: this shows the harness, not a model's skill, and its costs are pretend.\n"
    "Triage, the tests, the gates and git really run."
)


async def play_in_terminal(folder: Path) -> int:
    console = Console()
    async with open_stage(folder, story.cast()) as stage:
        setup = await scripted(stage)
        console.print(Panel(f"{INTRODUCTION}\n{setup.warning}".strip(), title="Loopbot demo", expand=False))
        async with running_bot(setup.settings, setup.config) as bot:
            try:
                await _converse(stage, console)
            except TimeoutError as error:
                raise LoopbotError(f"The demo did not finish. {error}") from None
            runs = await bot.parts.db.transact(lambda session: session.exec(select(Run)).all())
        return _conclude(stage, {run.ending: run for run in runs}, console)


async def _converse(stage: Stage, console: Console) -> None:
    slack = stage.slack
    reporter, channel = slack.add_user("reporter"), slack.add_channel("feedback")
    await slack.connected()
    await slack.command(channel, reporter, "/loopbot", f"watch <#{channel}|feedback>")
    card = await slack.until(lambda: slack.bot_posts(channel))
    console.print(Panel(_shown(slack, card[0]), title="/loopbot watch #feedback", title_align="left"))
    praise, *reports = [await slack.say(channel, reporter, text) for text in (story.PRAISE, story.FIXABLE, story.HARD)]
    for ts in (praise, *reports):
        if ts != praise:
            with console.status("Loopbot is working"):
                await _until_settled(slack, channel, ts)
        thread = Text("\n\n").join(_shown(slack, message) for message in slack.thread(channel, ts))
        console.print(Panel(thread, title="#feedback", title_align="left"))


async def _until_settled(slack: LocalSlack, channel: str, ts: str) -> None:
    def settled() -> bool:
        replies = slack.bot_replies(channel, ts)
        return len(replies) > 1 and not buttons(replies[0])

    await slack.until(settled, SECONDS)


def _shown(slack: LocalSlack, message: Json) -> Text:
    names = {id: user["name"] for id, user in slack.users.items()} | {id: c.name for id, c in slack.channels.items()}
    words = re.sub(r"<([@#])(\w+)>", lambda found: found[1] + names[found[2]], visible_text(message))
    words = re.sub(r"<(http[^|>]*)\|([^>]*)>", r"\2 (\1)", words)
    words = re.sub(r":(\w+): ", lambda found: EMOJI.get(found[1], "") + " ", words)
    words += "".join(f"📎 {file['name']}" for file in message.get("files", []))
    for button in buttons(message):
        words = f"[{button['text']['text']}]".join(words.rsplit(button["text"]["text"], 1))
    text = Text.assemble((names[message["user"]] + "\n", "bold cyan"))
    for position, piece in enumerate(re.split(r"(?<!\S)\*([^*\n]+)\*", unescape(words))):
        text.append(piece, "bold" if position % 2 else "")
    return text.append("".join(f"  {EMOJI.get(reaction['name'], '')}" for reaction in message.get("reactions", [])))


def _conclude(stage: Stage, runs: dict[str | None, Run], console: Console) -> int:
    finding = Outcome.model_validate(runs["done"].outcome).finding if "done" in runs else None
    proof = finding.proof if finding else None
    pushed = [stage.github.branches(SAMPLE)[pull.head] for pull in stage.github.pulls if pull.draft]
    if not (proof and proof.status == "proven" and pushed == [proof.head] and "stalled" in runs):
        console.print("[bold red]The demo failed:[/] it needs one proven fix in a draft pull request, and one stall.")
        return 1
    console.print(f"[bold green]The proof held[/] for {proof.head[:12]}, the commit in the draft pull request.")
    console.print("[bold green]The gates stopped the stuck agent[/], and nothing of its work was pushed.")
    return 0
