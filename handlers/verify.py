"""`loopbot verify`: the proof alone."""

import asyncio
import json
from typing import Any

import click

from bot.config import Repo
from bot.errors import LoopbotError
from bot.gates.evidence import Proof
from bot.runs.receipt import proof_lines
from bot.verify.benches import Benches
from bot.verify.prover import Prover
from handlers.local import load_with_repo, require_repository
from handlers.printing import print_lines
from handlers.wiring import make_benches

HEADINGS = {"proven": "Proven", "needs_review": "Needs review", "rejected": "Not proven"}
BEHIND = (
    " The base has commits that the head lacks, and the patch counts as undoing them:"
    " rebase, or give their `git merge-base` as --base."
)


def verify(base: str, head: str, as_json: bool, **where: Any) -> int:
    settings, config, repo = load_with_repo(**where)
    proof = asyncio.run(_prove(make_benches(settings, config), repo, base, head))
    proven = proof.status == "proven"
    if as_json:
        click.echo(json.dumps({"proven": proven, **proof.model_dump(exclude={"output", "red_output"})}))
    else:
        print_lines(f"{HEADINGS[proof.status]}. {proof.reason}", proof_lines(proof), "" if proven else proof.output)
    return 0 if proven else 1


async def _prove(benches: Benches, repo: Repo, base: str, head: str) -> Proof:
    await require_repository(benches, repo)
    mirror = await benches.workspaces.mirror(repo)
    base, head = await mirror.resolve(base), await mirror.resolve(head)
    try:
        prover = Prover(await benches.open(repo, base))
        await prover.prepare()
        proof = await prover.prove(head)
    except LoopbotError as error:
        return Proof(status="rejected", reason=str(error), base=base, head=head)
    if proof.status != "proven" and not await mirror.contains(head, base):
        proof.reason += BEHIND
    return proof
