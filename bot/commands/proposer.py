"""Asks the small model for a goal's check and caps. Its answer is a proposal, and starts nothing."""

import asyncio
import json
import re

from pydantic import BaseModel, Field, FiniteFloat

from bot.config import Repo
from bot.errors import LoopbotError
from bot.parts import Parts
from bot.text import clip, tagged
from bot.verify.trees import Tree, json_object

SECONDS = 20  # a person is waiting
MOST_PATHS = 300
MOST_MANIFESTS = 8
MANIFEST = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|tox\.ini|(GNU)?[Mm]akefile|[Jj]ustfile|Cargo\.toml|go\.mod)$"
)


class Proposal(BaseModel):
    check: str | None = Field(max_length=500)
    at_least: FiniteFloat | None = None
    at_most: FiniteFloat | None = None
    rounds: int | None = None
    budget: FiniteFloat | None = None


async def propose(parts: Parts, person: str, goal: str, repo: Repo) -> Proposal:
    mirror = await parts.benches.workspaces.mirror(repo)
    facts = await _facts(await Tree.of(mirror, await mirror.resolve()), repo)
    content = "\n\n".join([tagged("goal", clip(goal, 4000)), *facts])
    try:
        async with asyncio.timeout(SECONDS):
            return await parts.clerk(person).ask("propose-goal", content, Proposal, max_tokens=2048)
    except TimeoutError:
        raise LoopbotError(f"The model gave no answer within {SECONDS} s.") from None


async def _facts(tree: Tree, repo: Repo) -> list[str]:
    paths = await asyncio.to_thread(sorted, tree.files, key=lambda path: (path.count("/"), path))
    facts = [tagged("files", "\n".join(paths[:MOST_PATHS]))]
    for path in list(filter(MANIFEST.search, paths))[:MOST_MANIFESTS]:
        text = await tree.text(path)
        if path.endswith("package.json"):
            package = json_object(text)
            text = json.dumps({key: package.get(key) for key in ("scripts", "devDependencies", "dependencies")})
        facts.append(tagged("file", f"{path}:\n{clip(text, 4000)}"))
    return facts + [tagged("tests", f"In {suite.folder}: {suite.command}") for suite in repo.test]
