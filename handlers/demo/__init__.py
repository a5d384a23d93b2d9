"""`loopbot demo`: the real bot against the playground. Only the model's words are scripted, unless it is --live."""

import asyncio
import os
import tempfile
from pathlib import Path

from bot.errors import UsageError
from handlers.demo.browser import play_in_browser
from handlers.demo.terminal import play_in_terminal
from handlers.logs import log_to_stderr


def demo(web: bool, live: bool, repo: str | None) -> int:
    if repo is not None and not live:
        raise UsageError(
            "--repo needs --live, since the scripted model knows only the bundled sample. "
            "Run `loopbot demo --web --live --repo PATH`, which costs money."
        )
    if live and not web:
        raise UsageError("--live needs --web, where you choose what to spend on. Run `loopbot demo --web --live`.")
    if not live:
        log_to_stderr("WARNING")
        # The SDK would add these to its requests, and the demo uses no account.
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="loopbot-demo-") as folder:
        return asyncio.run(play_in_browser(Path(folder), live, repo) if web else play_in_terminal(Path(folder)))
