"""The bot's own work inside a sandbox: the functions of tools.sh."""

import shlex
from importlib.resources import files

from bot import limits
from bot.errors import LoopbotError
from bot.text import tail
from bot.workspace.sandbox import Sandbox
from bot.workspace.shell import Reply, Shell

# What installing and testing leave behind in any project, in the syntax of .gitignore.
LITTER = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".eggs/", ".venv/", ".tox/", ".nox/", ".hypothesis/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage", ".coverage.*", "htmlcov/"),
    *("node_modules", ".nyc_output/", ".eslintcache", ".pnpm-store/", "*.tsbuildinfo", "npm-debug.log*"),
    *("nohup.out", ".DS_Store", "*.orig", "*.rej", ".*.swp"),
)
SECONDS = 300
# Room to work while the agent's commands have used up their own share.
SPARE_PROCESSES = 32


class Tools:
    def __init__(self, sandbox: Sandbox) -> None:
        env = {"ROOT": sandbox.root, "STATE": sandbox.state, "OBJECTS": sandbox.objects, "GIT_CONFIG_NOSYSTEM": "1"}
        functions = files("bot.workspace").joinpath("tools.sh").read_text()
        self._sandbox = sandbox
        self._shell = Shell(sandbox, env, prelude=functions, spare_processes=SPARE_PROCESSES)

    async def attempt(self, function: str, *arguments: str | bytes, limit: int = limits.OUTPUT) -> Reply:
        """Bytes are handed over as a file, whose path the function gets."""
        words = [
            self._sandbox.offer(f"argument.{place}", value) if isinstance(value, bytes) else shlex.quote(value)
            for place, value in enumerate(arguments)
        ]
        command = f'(set -eo pipefail; cd "$ROOT"; {function} {" ".join(words)})'
        return await self._shell.run(command, SECONDS, limit)

    async def call(self, failure: str, function: str, *arguments: str | bytes, limit: int = limits.OUTPUT) -> bytes:
        reply = await self.attempt(function, *arguments, limit=limit)
        if reply.status or reply.problem:
            raise LoopbotError(f"{failure}: {(reply.problem or tail(reply.text, 500)).rstrip('.')}.")
        return reply.output


def ignore_file(*patterns: str) -> bytes:
    return "".join(f"{pattern}\n" for pattern in (*LITTER, *patterns)).encode()
