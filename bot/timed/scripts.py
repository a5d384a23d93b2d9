"""The commands that a person gave with --until, --if and --run. They run only in the sandbox."""

import asyncio
import contextlib
import os
import re
import shlex
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.config import Repo
from bot.errors import LoopbotError
from bot.parts import Parts
from bot.slack.content import code
from bot.store.tables import Loop
from bot.text import clip, headline, tagged, tail
from bot.timed.closing import Closing, Step
from bot.timed.spec import Memory, TimedSpec, remember, words_mark
from bot.timed.until import with_verdict
from bot.workspace import host
from bot.workspace.checkout import Checkout, CommandResult

LONGEST_OUTPUT = 20_000
CANNOT_RUN = (126, 127)
MAKE_EMPTY = """git init -q --bare --initial-branch=main "$0" && cd "$0" &&
git update-ref refs/heads/main "$(git -c user.name=Loopbot -c user.email=loopbot@localhost \
commit-tree -m Empty "$(git mktree)")" """


@dataclass(frozen=True)
class Scripts:
    checkout: Checkout
    data: str  # the path of what the source printed

    async def run(self, option: str, command: str) -> CommandResult:
        """A command that could not run has said neither yes nor no."""
        data = shlex.quote(self.data)
        result = await self.checkout.run(f"LOOPBOT_SOURCE={data} bash -c {shlex.quote(command)} <{data}")
        if result.problem or result.exit_code in CANNOT_RUN:
            raise LoopbotError(f"The command of {option} cannot run. {result.problem or tail(result.output, 500)}")
        return result


async def run_commands(parts: Parts, loop: Loop, data: str, seen: list[str]) -> Step | None:
    """None if the model is to be woken. What they print is added to `seen`."""
    spec = TimedSpec.model_validate(loop.spec)
    async with _open_scripts(parts, spec.repo, data) as scripts:
        if spec.until_check and not (check := await scripts.run("--until", spec.until_check)).exit_code:
            return lambda closing: closing.end(f"{code(headline(spec.until_check or ''))} passes.", check.output)
        if spec.condition:
            if (trigger := await scripts.run("--if", spec.condition)).exit_code:
                return lambda closing: closing.found_nothing("its --if said no")
            seen += [tagged("trigger", clip(trigger.output, LONGEST_OUTPUT))] * bool(trigger.output.strip())
        if not spec.script:
            return None
        result = await scripts.run("--run", spec.script)
    output = await asyncio.to_thread(_without_timings, result.output)
    seen.append(tagged("output", f"{clip(output, LONGEST_OUTPUT)}\n(exit status {result.exit_code})"))
    mark = await asyncio.to_thread(words_mark, output)
    return await with_verdict(
        parts, loop, partial(_report, title=f"*L{loop.id}* {spec.title}", result=result, mark=mark), seen
    )


def _report(closing: Closing, title: str, result: CommandResult, mark: str) -> None:
    memory = Memory.model_validate(closing.loop.memory)
    recovered = memory.last == "failed"
    remember(closing.loop, said=mark)
    if status := result.exit_code:
        if closing.failed("failed", clip(result.output, 2000), f"Its command exited with {status}."):
            closing.say(f":warning: {title} exited with {status}.", result.output)
    elif recovered or (result.output.strip() and mark != memory.said):
        closing.say(f"{title} works again." if recovered else title, result.output)
        closing.found("reported")
    else:
        closing.found_nothing("nothing new")


def _without_timings(output: str) -> str:
    """That the same tests took a little longer is no news."""
    return re.sub(r"\bin \d+(?:\.\d+)? ?m?s\b", "", output)


@contextlib.asynccontextmanager
async def _open_scripts(parts: Parts, repo: str | None, data: str) -> AsyncIterator[Scripts]:
    """A fresh checkout of the repository's branch, or an empty one."""
    bench = await parts.benches.open(parts.config.repo(repo) if repo else await _empty(parts.settings.home))
    async with bench.environment.checkout(bench.base) as checkout:
        path = f"{checkout.scratch}/loopbot-source"
        await checkout.write(path, f"{data}\n".encode() if data else b"")
        yield Scripts(checkout, path)


async def _empty(home: Path) -> Repo:
    folder = home / "empty.git"
    async with host.lock(folder):
        if not (folder / "refs/heads/main").exists():
            made = await host.execute("sh", "-c", MAKE_EMPTY, folder, env={"GIT_CONFIG_GLOBAL": os.devnull})
            if made.status:
                raise LoopbotError(f"An empty checkout cannot be made in {home}. {tail(made.stderr, 300)}")
    return Repo(name="empty", url=str(folder), setup="true")
