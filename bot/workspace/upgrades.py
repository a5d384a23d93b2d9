"""Finding newer versions and writing them into a project: scripts that have the network as setup has it.

Both work on a commit of the configured branch, and only names and numbers of a strict form reach a command.
"""

import re
import shlex
from collections.abc import Mapping, Sequence

from packaging.version import Version

from bot import limits
from bot.config import Repo
from bot.errors import LoopbotError
from bot.text import tail
from bot.workspace.dependencies import RELEASE, Dependency, Manifests, Upgrade
from bot.workspace.environment import Environment
from bot.workspace.mirror import Mirror
from bot.workspace.workspaces import Workspaces

ANSWER = re.compile(r"(?m)^version (\d+) (\S*)$")
LATEST = {
    "pip": "pip index versions {} | sed -n '1s/.*(\\(.*\\))$/\\1/p'",
    "npm": "npm view {} dist-tags.latest",
}
INSTALLED = {
    "pip": "python -c 'import importlib.metadata as m; print(m.version(\"{}\"))'",
    "npm": "node -p 'require(\"./node_modules/{}/package.json\").version'",
}
ASKED_AT_ONCE = 4
RELOCK = {
    "pip": "{{ command -v uv || pip install uv; }} && uv lock --upgrade-package {name}=={new}",
    "npm": "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
}


async def find_upgrades(
    workspaces: Workspaces, repo: Repo, mirror: Mirror, commit: str, dependencies: Sequence[Dependency]
) -> list[Upgrade]:
    """The smallest step first."""
    questions = _questions(LATEST, dependencies)
    first = "pip --version; " * any(asked.index == "pip" for asked in dependencies)  # it unpacks itself, once
    async with workspaces.online(repo, mirror, commit) as online:
        listed = online.sandbox.offer("questions", "\0".join(questions).encode())
        output = await online.run(f"{first}xargs -0 -n1 -P{ASKED_AT_ONCE} bash -c <{listed}", "Looking for versions")
    latest = {int(place): version for place, version in ANSWER.findall(output) if version}
    if not latest:
        raise LoopbotError(
            f"The package index knows none of the dependencies of {repo.name}, or cannot be reached. "
            f"Check the index settings and setup_env.\n{tail(ANSWER.sub('', output), 500)}"
        )
    upgrades = [
        Upgrade(**asked.model_dump(), new=new)
        for place, asked in enumerate(dependencies)
        if re.fullmatch(RELEASE, new := latest.get(place, "")) and Version(new) > Version(asked.old)
    ]
    return sorted(upgrades, key=lambda upgrade: (-upgrade.leap, upgrade.name))


async def installed_versions(environment: Environment, commit: str, upgrades: Sequence[Upgrade]) -> dict[Upgrade, str]:
    """What the tests really get. It needs no network."""
    async with environment.checkout(commit) as checkout:
        result = await checkout.run("\n".join(f"({line}) 2>/dev/null" for line in _questions(INSTALLED, upgrades)))
    found = ANSWER.findall(result.output)
    return {upgrades[int(place)]: version for place, version in found if re.fullmatch(RELEASE, version)}


async def bump(workspaces: Workspaces, repo: Repo, mirror: Mirror, commit: str, upgrade: Upgrade) -> bytes:
    """The patch that moves the manifests and the lock file to the new version."""
    manifests = await Manifests.read(mirror, commit, upgrade.folder, await mirror.files(commit))
    if Dependency(**upgrade.model_dump(exclude={"new"})) not in manifests.dependencies():
        raise LoopbotError(f"The repository no longer has {upgrade.name} at {upgrade.old}.")
    files = manifests.with_version(upgrade)
    if lock := manifests.lock(upgrade.index):
        command = RELOCK[upgrade.index].format(name=upgrade.name, new=upgrade.new)
        async with workspaces.online(repo, mirror, await mirror.compose(commit, take={}, write=files)) as online:
            await online.run(f"cd ./{shlex.quote(upgrade.folder)} && {command}", f"Rewriting {lock}")
            files[manifests.path(lock)] = await online.read(manifests.path(lock), limits.DOWNLOAD)
    return await mirror.diff(commit, await mirror.compose(commit, take={}, write=files))


def _questions(commands: Mapping[str, str], dependencies: Sequence[Dependency]) -> list[str]:
    return [
        f'cd ./{shlex.quote(asked.folder)} && echo "version {place} $({commands[asked.index].format(asked.name)})"'
        for place, asked in enumerate(dependencies)
    ]
