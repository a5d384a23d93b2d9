"""The `loopbot` command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import io
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from bot.errors import LoopbotError, UsageError
from handlers.loading import loading

Decorator = Callable[[Any], Any]

EXISTING = click.Path(exists=True, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
test = click.option(
    "--test", metavar="CMD", help="The test command; {junit} is its results file, {tests} the files to run."
)


def options(*each: Decorator) -> Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(each), command)


repository = options(
    click.option("--repo", required=True, metavar="PATH", help="A git repository, or a name in loopbot.toml."),
    click.option("--setup", metavar="CMD", help="Install dependencies with this, not the detected command."),
    click.option("--mount", "mounts", type=EXISTING, multiple=True, help="Show this path read-only in the sandbox."),
)
capped = options(
    click.option("--rounds", metavar="N", help="The most tries.  [default: 5]"),
    click.option("--budget", metavar="USD", help="The most that it may cost.  [default: 2]"),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="loopbot")
def loopbot() -> None:
    """A Slack bot that fixes reported bugs, knows when to stop, and proves that it is done.

    Settings come from .env and loopbot.toml in the working directory. The exit status is 0 for done or proven, 1 for
    any other ending, and 2 for bad usage or settings.
    """


@loopbot.command()
def serve() -> None:
    """Run the bot in Slack until it is stopped."""
    import asyncio

    from handlers.wiring import load

    settings, config = load()

    with loading():
        from handlers.serve import serve

    asyncio.run(serve(settings, config))


@loopbot.command()
def init() -> int:
    """Make the Slack app, check its tokens, and write .env and loopbot.toml."""
    with loading():
        from handlers.setup.init import init

    return init()


@loopbot.command()
def doctor() -> int:
    """Check the tokens, scopes, channels, models, sandbox and repositories, with a fix for each failure."""
    with loading():
        from handlers.setup.doctor import doctor

    return doctor()


@loopbot.command()
@click.option("--web", is_flag=True, help="Open the playground as a chat page.")
@click.option("--live", is_flag=True, help="With --web: use real Claude, which costs money.")
@click.option("--repo", metavar="PATH", help="With --live: work on this git repository.")
def demo(**arguments: Any) -> int:
    """Play the main job against a local Slack, GitHub and scripted model."""
    with loading():
        from handlers.demo import demo

    return demo(**arguments)


@loopbot.command()
@click.argument("report")
@repository
@test
@capped
@as_json
def fix(**arguments: Any) -> int:
    """Reproduce a bug with a test, fix it, and prove the fix.

    It starts from the last commit and leaves your working tree alone; the result is a patch for `git apply`.
    """
    with loading():
        from handlers.terminal import fix

    return fix(**arguments)


@loopbot.command()
@click.argument("text")
@repository
@click.option("--check", metavar="CMD", help="The command that decides. Without one, only the evaluator judges.")
@click.option("--at-least", metavar="N", help="Done when the check prints this number or more.")
@click.option("--at-most", metavar="N", help="Done when the check prints this number or less.")
@click.option("--allow", metavar="GLOB", multiple=True, help="Let it change these tests, settings or check scripts.")
@capped
@as_json
def goal(**arguments: Any) -> int:
    """Change a repository until a check passes.

    It starts from the last commit and leaves your working tree alone; the result is a patch for `git apply`.
    """
    with loading():
        from handlers.terminal import goal

    return goal(**arguments)


@loopbot.command()
@repository
@click.option("--base", required=True, metavar="REF", help="The commit with the bug.")
@click.option("--head", required=True, metavar="REF", help="The commit with the fix and its test.")
@test
@as_json
def verify(**arguments: Any) -> int:
    """Prove that a commit fixes something and breaks nothing. Calls no model."""
    with loading():
        from handlers.verify import verify

    return verify(**arguments)


@loopbot.command()
@click.argument("words", metavar="WHEN", nargs=-1, required=True)
@click.option("--tz", metavar="ZONE", help="The time zone, such as Europe/Berlin.  [default: this machine's]")
@click.option("--after", metavar="ISO", help="Count from this moment, not from now.")
@click.option("--count", type=click.IntRange(1, 10_000), default=3, show_default=True, help="How many times to print.")
def when(**arguments: Any) -> int:
    """Print when a schedule fires. WHEN is cron, or words such as "weekdays at 9"."""
    with loading():
        from handlers.when import when

    return when(**arguments)


@loopbot.command()
@click.argument("export", type=EXISTING)
@click.option("--channel", required=True, metavar="NAME", help="The channel to try.")
@click.option("--sample", type=click.IntRange(1), default=200, show_default=True, help="How many messages to triage.")
@as_json
def backtest(**arguments: Any) -> int:
    """Show what a watch would have done with a Slack export, and its monthly cost. It posts and pushes nothing."""
    with loading():
        from handlers.backtest import backtest

    return backtest(**arguments)


@loopbot.command()
@click.argument("run_id", metavar="[ID]", required=False)
@as_json
def runs(**arguments: Any) -> int:
    """List recent runs, or show one with its receipt."""
    with loading():
        from handlers.runs import runs

    return runs(**arguments)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack characters that people and models write
    try:
        sys.exit(loopbot(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(1)
    except LoopbotError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
