"""Outside data. A source's command is the operator's own, so it runs on the host; what it prints is anybody's."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path

from bot import limits
from bot.config import Config, Source
from bot.errors import LoopbotError, UsageError
from bot.secrets import filled_in, forms_of, mask, references
from bot.settings import Settings
from bot.tasks import cancel
from bot.text import tail
from bot.workspace import host


def source_named(config: Config, settings: Settings, name: str) -> str:
    """Its name as the operator spelled it, if it can be used."""
    if not (found := next((known for known in config.sources if known.casefold() == name.casefold()), None)):
        known = f"I know: {', '.join(config.sources)}." if config.sources else "None is set up yet."
        raise UsageError(
            f"There is no source named {name}. {known} The operator adds one under [sources.NAME] in loopbot.toml."
        )
    filled_in(config.sources[found].env, settings.variables, f"The source {found}")
    return found


async def fetch(config: Config, settings: Settings, name: str) -> str:
    source = config.sources[source_named(config, settings, name)]
    env = filled_in(source.env, settings.variables, f"The source {name}")
    secrets = forms_of([*env.values(), *(settings.variables[variable] for variable in references(source.env))])
    try:
        async with asyncio.timeout(source.seconds):
            status, output, errors = await _execute(source, {"PATH": os.environ.get("PATH", host.SYSTEM_PATH)} | env)
    except TimeoutError:
        raise LoopbotError(f"The source {name} gave no answer within {source.seconds:g} s.") from None
    except asyncio.LimitOverrunError:
        raise LoopbotError(f"The source {name} printed more than {limits.OUTPUT // limits.MB} MB.") from None
    text = await asyncio.to_thread(
        mask, secrets, (errors if status else output).decode(errors="replace").replace("\0", "")
    )
    if status:
        raise LoopbotError(f"The source {name} exited with {status}. {tail(text, 500)}")
    return text.strip()


async def _execute(source: Source, env: dict[str, str]) -> tuple[int, bytes, bytes]:
    process = await host.spawn("bash", "-c", 'cd -- "$0" && exec bash -c "$1"', Path.cwd(), source.command, env=env)
    assert process.stdin and process.stdout and process.stderr
    process.stdin.close()
    readers = [asyncio.create_task(_read(stream)) for stream in (process.stdout, process.stderr)]
    try:
        output, errors = await asyncio.gather(*readers)
        return await process.wait(), output, errors
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await cancel(*readers)
        # A pipe that is left unread is never closed; one that a daemon took with it is not worth waiting for.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), 1)


async def _read(stream: asyncio.StreamReader) -> bytes:
    try:
        await stream.readexactly(limits.OUTPUT + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise asyncio.LimitOverrunError("too much output", limits.OUTPUT)
