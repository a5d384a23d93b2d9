"""The settings of the bot that a demo runs. Its Slack, GitHub and state are always the playground's."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from bot.config import Access, Config, Repo
from bot.errors import LoopbotError, UsageError
from bot.playground import story
from bot.playground.github.git import git
from bot.playground.stage import Stage
from bot.secrets import redactor, secrets_of
from bot.settings import Settings
from handlers.local import load_with_repo
from handlers.logs import log_to_stderr
from handlers.wiring import load, make_benches

SAMPLE = "example/shop"
UNCONFINED = (
    "Bubblewrap does not work here, so the bundled sample and any command that you give run WITHOUT A SANDBOX. "
    "Real fixes need Linux with bubblewrap."
)


@dataclass(frozen=True)
class Setup:
    settings: Settings
    config: Config

    @property
    def warning(self) -> str:
        return UNCONFINED if self.config.sandbox.unsandboxed else ""

    async def require_sandbox(self) -> None:
        await make_benches(self.settings, self.config).workspaces.self_test()


async def scripted(stage: Stage) -> Setup:
    """The sample and the model's commands are our own, which is why they may do without a sandbox."""
    settings, repos = Settings.model_validate(stage.variables), {"shop": await asyncio.to_thread(_sample, stage)}
    setup = Setup(settings, Config.model_validate({"repos": repos}))
    try:
        await setup.require_sandbox()
    except LoopbotError:
        setup = Setup(settings, Config.model_validate({"repos": repos, "sandbox": {"unsandboxed": True}}))
    # A bot would wait for a broken set-up to be mended; a demo says so at once.
    await make_benches(settings, setup.config).open(repos["shop"])
    return setup


async def live(stage: Stage, path: str | None) -> Setup:
    """The person's own key, models, caps and repository settings."""
    if path is None:
        (own, config), repo = load(), await asyncio.to_thread(_sample, stage)
    elif path and Path(path).expanduser().is_dir():
        own, config, repo = load_with_repo(path, None, ())
        repo = await asyncio.to_thread(_copy, stage, repo)
    else:
        raise UsageError(f"--repo {path} is not a folder. Give the path of a git clone.")
    log_to_stderr("WARNING", redactor(secrets_of(own, config)))
    theirs = {name: value for name, value in own.variables.items() if not name.startswith(("SLACK_", "LOOPBOT_"))}
    ours = {name: value for name, value in stage.variables.items() if not name.startswith("ANTHROPIC_")}
    settings = Settings.model_validate(theirs | ours | {"VARIABLES": own.variables})
    sandbox = config.sandbox.model_copy(update={"unsandboxed": False})
    changes = {"repos": {repo.name: repo}, "sandbox": sandbox, "access": Access(), "sources": {}}
    setup = Setup(settings, config.model_copy(update=changes))
    try:
        await setup.require_sandbox()
    except LoopbotError as error:
        raise UsageError(f"--live never runs without a sandbox, whatever loopbot.toml says. {error}") from None
    return setup


def _sample(stage: Stage) -> Repo:
    url = stage.github.add_repo(SAMPLE, story.make_sample(stage.folder / "shop"))
    return Repo.model_validate(story.sample_settings(url) | {"name": "shop"})


def _copy(stage: Stage, repo: Repo) -> Repo:
    """The last commit and its history. Unlike a local clone, a fetch shares no files with the original."""
    copy = stage.folder / "copy.git"
    git(stage.folder, "init", "--bare", "--initial-branch=main", str(copy))
    try:
        git(copy, "fetch", "--update-shallow", "--", repo.url, "HEAD:refs/heads/main")
    except RuntimeError as error:
        said = str(error).partition(f"{copy}: ")[2].partition("\n")[0]
        raise UsageError(
            f"{repo.url} cannot be copied ({said}). Give the top folder of a git clone that has a commit."
        ) from None
    return repo.model_copy(update={"url": stage.github.add_repo("playground/copy", copy), "github": None})
