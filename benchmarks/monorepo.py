"""A Django and Vitest monorepo with PostgreSQL and a private package: `python -m benchmarks.monorepo`."""

import asyncio
import io
import json
import secrets
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from aiohttp import web

from benchmarks.playing import SCRIPTED, host, open_playground, play, print_row
from bot.playground.model import bash, create_file, replace_in_file, say
from bot.playground.server import LocalServer
from tests.world import World

SAMPLE = Path(__file__).with_suffix("")
PRIVATE = SAMPLE / "private-money"

BACKEND_TEST = """from orders.models import Order, revenue


def test_an_order_with_two_tags_counts(db):
    Order.objects.create(cents=700, tags=["gift", "bulk"])
    assert revenue("gift") == 700
"""
FRONTEND_TEST = """import { expect, test } from "vitest";
import { total } from "../src/cart";

test("quantities count", () => {
  expect(total([{ cents: 250, quantity: 3 }])).toBe("$7.50");
});
"""
BUGS = {
    "Django on PostgreSQL": (
        "Gift revenue is too low: orders that are tagged both gift and bulk are missing from it.",
        create_file("backend/tests/test_tags.py", BACKEND_TEST),
        bash("(cd backend && python -m pytest -q tests/test_tags.py)"),
        replace_in_file("backend/orders/models.py", "tags=[tag]", "tags__contains=[tag]"),
        say("The query asked for orders with exactly that tag. It now takes all that carry it."),
    ),
    "Vitest, private package": (
        "I put three teas at 2.50 in my cart and the total says $2.50.",
        create_file("frontend/test/quantity.test.ts", FRONTEND_TEST),
        bash("(cd frontend && npx vitest run test/quantity.test.ts)"),
        replace_in_file("frontend/src/cart.ts", "sum + line.cents", "sum + line.cents * line.quantity"),
        say("The total ignored quantities. It now multiplies by them."),
    ),
}


class PrivateRegistry(LocalServer):
    """An npm registry with one package, for those who have the token."""

    def __init__(self) -> None:
        super().__init__()
        self.token, self.downloads = f"npm_{secrets.token_hex(16)}", 0

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/{path:.*}", self._serve)]

    def describe(self) -> str:
        return f"{self.downloads} downloads"

    async def _serve(self, request: web.Request) -> web.Response:
        if request.headers.get("authorization") != f"Bearer {self.token}":
            raise web.HTTPUnauthorized
        if not request.path.endswith(".tgz"):
            package = json.loads((PRIVATE / "package.json").read_text()) | {"dist": {"tarball": f"{self.url}/it.tgz"}}
            return web.json_response({"name": package["name"], "versions": {package["version"]: package}})
        self.downloads += 1
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            archive.add(PRIVATE, "package")
        return web.Response(body=packed.getvalue())


def settings(url: str, registry: str) -> dict[str, object]:
    """Like many a team's, this setup writes the token to ~/.npmrc."""
    steps = (
        "pip install -r backend/requirements.txt",
        f"npm config set @loopbot-sample:registry {registry}",
        f'npm config set {registry.removeprefix("http:")}/:_authToken "$NPM_TOKEN"',
        "cd frontend",
        "npm install --no-audit --no-fund",
    )
    suites = [{"folder": "backend", "command": "python -m pytest"}, {"folder": "frontend", "command": "npm test"}]
    return {"url": url, "setup": " && ".join(steps), "setup_env": "NPM_TOKEN", "services": "postgresql", "test": suites}


def leaks(world: World, token: str) -> list[str]:
    """The folder holds all that setup left, the database and the local GitHub's repositories."""
    search = subprocess.run(["grep", "-rlF", "--devices=skip", token, world.folder], capture_output=True, text=True)
    said = {"the model's requests": [request.body for request in world.model.requests]}
    said |= {"Slack": world.slack.bot_posts(world.channel), "pull requests": [pull.body for pull in world.github.pulls]}
    return (search.stdout + search.stderr).splitlines() + [name for name, sent in said.items() if token in str(sent)]


async def main() -> int:
    print(SCRIPTED)
    print_row("bug", "result")
    async with open_playground() as world, PrivateRegistry() as registry:
        folder = world.folder / "monorepo"
        shutil.copytree(SAMPLE, folder, ignore=shutil.ignore_patterns(PRIVATE.name, "__pycache__", "node_modules"))
        world.variables["VARIABLES"]["NPM_TOKEN"] = registry.token
        await world.start(repos={"monorepo": settings(host(world, "monorepo", folder), registry.url)})
        await world.watch()
        proven = []
        for title, (report, *agent) in BUGS.items():
            played = await play(world, title, report, *agent)
            proven.append(played.proven and not played.proof.already_failing and not played.proof.not_run)
            print_row(title, "proven" if proven[-1] else f"MISS: {played.run.ending}", played.times)
            print(f"    {played.run.reason}", flush=True)
        await world.stop()
        found = leaks(world, registry.token)
    print(f"Downloads of the private package: {registry.downloads}")
    print(f"Its token was found in: {', '.join(found) or 'nothing'}")
    return 0 if all(proven) and registry.downloads and not found else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
