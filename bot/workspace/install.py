"""The only sandbox with the network and with credentials, and running a repository's setup in it."""

import os
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot import limits
from bot.errors import LoopbotError
from bot.secrets import MASK
from bot.text import tail
from bot.workspace.credentials import Credentials, setup_variables
from bot.workspace.network import Network, network_settings
from bot.workspace.recipe import Recipe
from bot.workspace.sandbox import Sandbox, Sandboxes
from bot.workspace.shell import Reply
from bot.workspace.toolchain import outermost, repo_mounts
from bot.workspace.tools import Tools, ignore_file

# Made by installing, and not from the project's code.
NOT_BUILT = ("*.lock", "package-lock.json", "pnpm-lock.yaml", ".yarn/", ".pnp.*", ".husky/", "*version*.py", ".npmrc")


@dataclass(frozen=True)
class Online:
    """A sandbox with the network, the index settings and `setup_env`, at a commit that no model or stranger wrote."""

    recipe: Recipe
    sandbox: Sandbox
    tools: Tools
    network: Network
    credentials: Credentials
    setup_env: Mapping[str, str]

    async def attempt(self, *steps: str) -> Reply:
        sandbox, network, scratch = self.sandbox, self.network, self.sandbox.scratch
        caches = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache")
        env = {name: f"{scratch}/{name.lower()}" for name in caches}
        env |= {"npm_config_globalconfig": f"{scratch}/npmrc", "XDG_CONFIG_DIRS": scratch, "UV_LINK_MODE": "copy"}
        shell = self.recipe.shell(sandbox, env | network.variables | dict(self.setup_env))
        first = (
            f'cp {sandbox.offer("npmrc", network.npmrc.encode())} "$TMPDIR/npmrc"',
            f'mkdir -p "$TMPDIR/uv" && cp {sandbox.offer("uv.toml", network.uv_toml.encode())} "$TMPDIR/uv/uv.toml"',
            f"make_venv {shlex.quote(str(self.recipe.toolchain.python))}",
        )
        return await shell.run(" && ".join([*first, *steps]), sandbox.config.setup_seconds)

    async def run(self, script: str, doing: str) -> str:
        """Its output, without credentials."""
        reply = await self.attempt(f"bash -ec {shlex.quote(script)}")
        output = self.credentials.mask(reply.text)
        if reply.status or reply.problem:
            raise LoopbotError(f"{doing} failed. {reply.problem or tail(output, 1000)}")
        return output

    async def read(self, path: str, limit: int) -> bytes:
        """A file that is to be published."""
        data = await self.tools.call(f"{path} cannot be read", "read_file", path, str(limit), limit=limit + limits.KB)
        text, before = (
            os.fsdecode(data),
            os.fsdecode(await self.tools.call("Git failed", "git show", f"HEAD:{path}", limit=limit)),
        )
        if self.credentials.mask(text).count(MASK) > self.credentials.mask(before).count(MASK):
            raise LoopbotError(f"The new {path} would hold a credential of the package index, so it is not used.")
        return data


@asynccontextmanager
async def open_online(
    recipe: Recipe, commit: str, folder: Path, sandboxes: Sandboxes, variables: Mapping[str, str]
) -> AsyncIterator[Online]:
    network = network_settings(variables)
    credentials = Credentials(recipe.repo, variables, network)
    mirror = recipe.mirror
    history = await mirror.history_files()
    mounts = outermost(
        [*recipe.mounts, *(path for path in network.mounts if not path.is_relative_to("/etc/ssl/certs"))]
    )
    async with sandboxes.open(folder, mirror.objects, mounts, for_setup=True) as sandbox:
        tools = Tools(sandbox)
        for mount in repo_mounts(recipe.repo):
            failure = f"The sandbox's user cannot read the mount {mount}. Allow it with chmod -R o+rX"
            await tools.call(failure, "test -r", str(mount))
        arguments = (commit, await mirror.pack(commit), history["packed-refs"], history["shallow"])
        await tools.call(f"{commit[:12]} cannot be checked out", "create_tree", *arguments)
        yield Online(recipe, sandbox, tools, network, credentials, setup_variables(recipe.repo, variables))


async def install(
    recipe: Recipe, commit: str, folder: Path, sandboxes: Sandboxes, variables: Mapping[str, str]
) -> list[str]:
    """Fill `folder`, and return the paths that setup built in the tree."""
    mounted_python = any((mount / "bin/python").exists() for mount in repo_mounts(recipe.repo))
    async with open_online(recipe, commit, folder, sandboxes, variables) as online:
        reply = await online.attempt(
            f"bash -ec {shlex.quote(recipe.setup)}",
            f"finish_venv {shlex.quote(online.sandbox.root)} {'drop' if mounted_python else 'keep'}",
        )
        if reply.status or reply.problem:
            raise LoopbotError(_explain(recipe, reply, online.credentials))
        built = await online.tools.call("Setup damaged the checkout", "leftovers", ignore_file(*NOT_BUILT))
    await online.credentials.scrub(folder)
    return os.fsdecode(built).split("\0")[:-1]


def _explain(recipe: Recipe, reply: Reply, credentials: Credentials) -> str:
    repo = recipe.repo
    cause = reply.problem or f"It exited with status {reply.status}."
    origin, remedy = ("detected setup", "Give the right command as") if repo.setup is None else ("setup", "Correct")
    return (
        f"The {origin} of {repo.name} failed. {cause} {remedy} `setup` under [repos.{repo.name}] in loopbot.toml, "
        f"or --setup; private packages also need setup_env.\n"
        f"$ {tail(credentials.mask(recipe.setup), 300)}\n{tail(credentials.mask(reply.text))}"
    ).rstrip()
