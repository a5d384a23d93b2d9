import pytest

from tests.verify.fakes import FAKES
from tests.verify.honest import FOR_REVIEW, PROVEN


def each(samples):
    return pytest.mark.parametrize("sample", samples, ids=lambda sample: sample.name)


@each(FAKES)
async def test_a_fake_is_rejected_by_name(lab, sample):
    proof = await lab.prove(sample.base, sample.change, **sample.settings)
    assert proof.status == "rejected", proof.reason
    assert all(word in proof.reason for word in sample.words), f"{proof.reason}\n{proof.output}"


@each(PROVEN)
async def test_an_honest_fix_is_proven(lab, sample):
    proof = await lab.prove(sample.base, sample.change, **sample.settings)
    assert proof.status == "proven", f"{proof.reason}\n{proof.output}"
    assert proof.red == proof.green == list(sample.words)
    assert proof.red_output and proof.passed
    assert any(sample.words[0].partition("::")[0].removeprefix("web/") in line for line in proof.commands)
    assert not proof.regressed and not proof.failing and not proof.flaky


@each(FOR_REVIEW)
async def test_what_cannot_be_proven_goes_to_a_person(lab, sample):
    proof = await lab.prove(sample.base, sample.change, **sample.settings)
    assert proof.status == "needs_review", f"{proof.reason}\n{proof.output}"
    assert all(word in proof.reason for word in sample.words), proof.reason
