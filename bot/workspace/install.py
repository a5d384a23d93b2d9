"""Running a repository's setup: the only step with the network and with credentials."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from bot.errors import LoopbotError
from bot.workspace.credentials import Credentials, setup_variables
from bot.workspace.host import tail
from bot.workspace.network import Network, network_settings
from bot.workspace.recipe import Recipe
from bot.workspace.sandbox import Sandbox, Sandboxes
from bot.workspace.shell import Reply
from bot.workspace.toolchain import outermost, repo_mounts
from bot.workspace.tools import Tools, ignore_file

# Made by installing, and not from the project's code.
NOT_BUILT = ("*.lock", "package-lock.json", "pnpm-lock.yaml", ".yarn/", ".pnp.*", ".husky/", "*version*.py", ".npmrc")


async def install(
    recipe: Recipe, commit: str, folder: Path, sandboxes: Sandboxes, variables: Mapping[str, str]
) -> list[str]:
    """Fill `folder`, and return the paths that setup built in the tree."""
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
        reply = await _run_setup(recipe, sandbox, network, setup_variables(recipe.repo, variables))
        if reply.status or reply.problem:
            raise LoopbotError(_explain(recipe, reply, credentials))
        built = await tools.call("Setup damaged the checkout", "leftovers", ignore_file(*NOT_BUILT))
    await credentials.scrub(folder)
    return os.fsdecode(built).split("\0")[:-1]


async def _run_setup(recipe: Recipe, sandbox: Sandbox, network: Network, setup_env: Mapping[str, str]) -> Reply:
    scratch = sandbox.scratch
    caches = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache")
    env = {name: f"{scratch}/{name.lower()}" for name in caches}
    env |= {"npm_config_globalconfig": f"{scratch}/npmrc", "XDG_CONFIG_DIRS": scratch, "UV_LINK_MODE": "copy"}
    shell = recipe.shell(sandbox, env | network.variables | dict(setup_env))
    mounted_python = any((mount / "bin/python").exists() for mount in repo_mounts(recipe.repo))
    steps = (
        f'cp {sandbox.offer("npmrc", network.npmrc.encode())} "$TMPDIR/npmrc"',
        f'install -D {sandbox.offer("uv.toml", network.uv_toml.encode())} "$TMPDIR/uv/uv.toml"',
        f"make_venv {shlex.quote(str(recipe.toolchain.python))}",
        f"bash -ec {shlex.quote(recipe.setup)}",
        f"finish_venv {shlex.quote(sandbox.root)} {'drop' if mounted_python else 'keep'}",
    )
    return await shell.run(" && ".join(steps), sandbox.config.setup_seconds)


def _explain(recipe: Recipe, reply: Reply, credentials: Credentials) -> str:
    repo = recipe.repo
    cause = reply.problem or f"It exited with status {reply.status}."
    origin, remedy = ("detected setup", "Give the right command as") if repo.setup is None else ("setup", "Correct")
    return (
        f"The {origin} of {repo.name} failed. {cause} {remedy} `setup` under [repos.{repo.name}] in loopbot.toml, "
        f"or --setup; private packages also need setup_env.\n"
        f"$ {tail(credentials.mask(recipe.setup), 300)}\n{tail(credentials.mask(reply.text))}"
    ).rstrip()
