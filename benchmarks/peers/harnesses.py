"""Starts each harness on some jobs, in a bare environment with a dummy key."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import tomlkit

from benchmarks.peers.stand_in import MODEL
from bot.playground.slack import LocalSlack
from bot.playground.story import sample_settings

PEERS = {
    "mini-swe-agent": ["mini-swe-agent==2.4.6", "litellm==1.105.7"],  # it crashes on a later litellm
    "claude-agent-sdk": ["claude-agent-sdk==0.2.205"],
    "openhands": ["openhands-sdk==1.58.2", "openhands-tools==1.58.2"],
}
OFF = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DO_NOT_TRACK"]
OFF += ["HF_HUB_OFFLINE", "MSWEA_SILENT_STARTUP", "OPENHANDS_SUPPRESS_BANNER"]
LOOPBOT = Path(sys.executable).with_name("loopbot")


def install(peers: Path, python: str):
    for name, packages in PEERS.items():
        if not (peers / name / "installed").exists():
            subprocess.run([python, "-m", "venv", peers / name], check=True)
            subprocess.run([peers / name / "bin/pip", "install", "--quiet", *packages], check=True)
            (peers / name / "installed").touch()


@contextlib.asynccontextmanager
async def process(folder, command, **variables):
    bare = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "SHELL": "/bin/bash", "HOME": folder, "TMPDIR": folder}
    bare |= dict.fromkeys(OFF, "1") | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "TMUX_TMPDIR": folder}
    with (folder / "log").open("ab") as log:
        child = await asyncio.create_subprocess_exec(
            *map(str, command),
            cwd=folder,
            env={name: str(value) for name, value in (bare | variables).items()},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        await child.wait()


class Peer:
    def __init__(self, name, peers):
        self.name, self._python = name, peers / name / "bin/python"

    def at_once(self, folder, url, jobs, cap=0, slots=None):
        driver = Path(__file__).with_name("drivers.py")
        return process(folder, [self._python, driver, self.name, url, MODEL, cap, slots or len(jobs), *jobs])

    async def run(self, folder, url, jobs, cap=0, fixing=False):
        """One job after another. Returns how many it called finished."""
        async with self.at_once(folder, url, jobs, cap, slots=1) as child:
            await child.wait()
        found = re.search(r"FINISHED (\d+)", log := (folder / "log").read_text())
        assert found, f"{self.name} failed:\n{log[-3000:]}"
        return int(found[1])


class Loopbot:
    name = "loopbot"

    async def run(self, folder, url, jobs, cap=0, fixing=False):
        finished = 0
        for job in jobs:
            task = ["fix"] if fixing else ["goal", "--check", "sh check.sh"]
            command = [LOOPBOT, *task, job.name, "--repo", job, *["--budget", cap] * bool(cap)]
            async with process(folder, command, **self._configure(folder, url, jobs)) as child:
                assert await child.wait() in (0, 1), (folder / "log").read_text()[-3000:]
                finished += child.returncode == 0
        return finished

    @contextlib.asynccontextmanager
    async def at_once(self, folder, url, jobs):
        """The whole bot, with Slack and the engine."""
        async with LocalSlack() as slack:
            tokens = {"SLACK_BOT_TOKEN": slack.bot_token, "SLACK_APP_TOKEN": slack.app_token}
            variables = self._configure(folder, url, jobs[:1]) | tokens | {"SLACK_API_URL": slack.api_url}
            async with process(folder, [LOOPBOT, "serve"], **variables) as child:
                await slack.connected(60)
                channel, person = slack.add_channel("work"), slack.add_user("member")
                for job in jobs:
                    await slack.command(channel, person, "/goal", f"{job.name} --check `sh check.sh`")
                yield child

    def _configure(self, folder, url, jobs):
        models = dict.fromkeys(("work", "strong", "evaluator"), MODEL)
        repos = {job.name: sample_settings(str(job)) for job in jobs}
        (folder / "loopbot.toml").write_text(tomlkit.dumps({"models": models, "repos": repos}))
        return {"ANTHROPIC_API_KEY": "dummy-key", "ANTHROPIC_BASE_URL": url, "LOOPBOT_HOME": folder / "home"}
