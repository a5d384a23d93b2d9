"""The repository that a terminal command works on."""

from collections.abc import Sequence
from pathlib import Path

from bot.config import Config, Repo, Suite
from bot.errors import LoopbotError, UsageError
from bot.settings import Settings
from bot.verify.benches import Benches
from handlers.wiring import load


def load_with_repo(
    repo: str, setup: str | None, mounts: Sequence[Path], test: str | None = None
) -> tuple[Settings, Config, Repo]:
    """A path that loopbot.toml also lists keeps its settings there, and the options go over them."""
    settings, config = load()
    path = Path(repo).expanduser().resolve()
    if path.is_dir():
        known = next((known for known in config.repos.values() if Path(known.url).expanduser().resolve() == path), None)
        found = (known or Repo(name=path.name or "repo", url=repo)).model_copy(
            update={"url": str(path), "branch": None}
        )
    elif any(name.casefold() == repo.casefold() for name in config.repos):
        found = config.repo(repo)
    else:
        raise UsageError(
            f"--repo {repo} is neither a folder nor a repository in loopbot.toml. Give the path of a git clone."
        )
    if test is not None and not test.strip():
        raise UsageError("--test needs a command.")
    options = {
        "setup": found.setup if setup is None else setup.strip() or "true",
        "test": found.test if test is None else [Suite(command=test)],
        "mounts": [*found.mounts, *(mount.absolute() for mount in mounts)],
    }
    found = found.model_copy(update=options)
    return settings, config.model_copy(update={"repos": {found.name: found}}), found


async def require_repository(benches: Benches, repo: Repo) -> None:
    """A missing sandbox or a folder that git does not know is a mistake in the set-up, and no run's ending."""
    try:
        await benches.workspaces.self_test()
        await (await benches.workspaces.mirror(repo)).resolve()
    except LoopbotError as error:
        raise UsageError(str(error)) from None
    await benches.workspaces.tidy()
