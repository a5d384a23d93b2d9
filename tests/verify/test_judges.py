from bot.gates.done import Review, after_round
from bot.verify.checks.check import Check
from bot.verify.judges import CheckJudge, ProofJudge
from bot.verify.prover import Prover
from tests.verify import samples as s
from tests.verify.lab import patched
from tests.verify.test_check import BASE, MENDED


async def test_a_goal_whose_patch_edits_frozen_files_is_not_called_done(lab):
    bench = await lab.bench(BASE)
    judge = CheckJudge(Check(bench, "sh check.sh", seconds=60), bench.base, "sh check.sh", "", False, None)
    met = Review(verdict="met", evidence="")
    clean = after_round(await judge.examine(await patched(bench, MENDED)), met, "Done.")
    edited = after_round(await judge.examine(await patched(bench, MENDED | {"check.sh": "true"})), met, "Done.")
    assert (clean.name, edited.name, edited.accepted) == ("done", "blocked", True)
    assert "needs review" in edited.reason
    assert "check.sh as on the base, so those edits are unchecked" in edited.reason


async def test_a_commit_whose_reproduction_failed_is_not_run_again(lab):
    bench = await lab.bench(s.NODE)
    judge, head = ProofJudge(Prover(bench)), await patched(bench, s.JS_TEST | {"shop.js": s.JS_SHOP + "0;"})
    first = await judge.examine(head)
    assert "still fails" in first.reason
    assert (await judge.examine(head)).proof is first.proof
    assert "no test" in (await judge.examine(await patched(bench, {"shop.js": s.JS_FIXED}))).reason
