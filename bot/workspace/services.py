"""Servers that a repository's tests need, started inside each sandbox."""

import asyncio
from collections.abc import Mapping
from functools import partial

from bot.config import Repo
from bot.errors import LoopbotError
from bot.tasks import cancel
from bot.text import tail
from bot.workspace.sandbox import Sandbox
from bot.workspace.shell import Shell

START_SECONDS = 120
POSTGRESQL = """
command -v initdb >/dev/null || { echo "PostgreSQL is not installed: apt-get install postgresql"; exit 1; }
initdb --pgdata="$TMPDIR/.postgresql" --username=postgres --auth=trust --encoding=UTF8 --no-sync >/dev/null &&
pg_ctl start --silent --wait --pgdata="$TMPDIR/.postgresql" --options="-F -h localhost -p 5432 -k $TMPDIR"
"""


async def start_services(repo: Repo, sandbox: Sandbox, env: Mapping[str, str]) -> None:
    """They get a shell of their own, so they outlive a command that has to be killed."""
    if not repo.services:
        return
    shell = Shell(sandbox, env)
    seconds = min(START_SECONDS, sandbox.config.setup_seconds)
    for service in repo.services:
        reply = await shell.run(POSTGRESQL if service == "postgresql" else service, seconds)
        if reply.status or reply.problem:
            raise LoopbotError(
                f"The service `{service}` did not start. {reply.problem or f'It exited with status {reply.status}.'} "
                f"Correct `services` under [repos.{repo.name}]: each command must put its server in the background "
                f"and return.\n{tail(reply.text)}".rstrip()
            )
    sandbox.on_close(partial(cancel, asyncio.create_task(shell.discard_output())))
