"""The review: a model with a fresh context reads the harness's evidence, and none of the agent's conversation."""

from collections.abc import Callable

from pydantic import BaseModel

from bot.gates.done import Finding, Review, Verdict
from bot.model.answers import Lowered
from bot.model.clerk import Clerk
from bot.model.request import Block, text_block
from bot.prompts import Prompts
from bot.text import clip, tagged
from bot.verify.camera import Pictures

LONGEST_DIFF = 120_000
MAX_TOKENS = 8000


class Answer(BaseModel):
    evidence: str = ""
    verdict: Lowered[Verdict]

    @property
    def review(self) -> Review:
        return Review(evidence=self.evidence, verdict=self.verdict)


async def evaluate(
    clerk: Clerk,
    task: str,
    patch: bytes,
    finding: Finding,
    record: Callable[[Review], None],
    pictures: Pictures | None = None,
) -> None:
    diff = _readable(patch)
    if len(diff) > LONGEST_DIFF:
        # Whatever was cut out would go into the pull request unread.
        record(Review(verdict="not_met", evidence=clerk.prompts.note("too_long_to_review", limit=LONGEST_DIFF)))
        return
    content = "\n\n".join([task, tagged("diff", diff or "(nothing was changed)"), tagged("results", _results(finding))])
    shown = [text_block(content), *_shown(pictures, clerk.prompts)] if pictures else content
    await clerk.ask("evaluate", shown, Answer, lambda answer: record(answer.review), max_tokens=MAX_TOKENS)


def _shown(pictures: Pictures, prompts: Prompts) -> list[Block]:
    said = prompts.note("pictures", arguments=tagged("view", f"{pictures.view.arguments}\n{pictures.trouble}"))
    labelled = (("Before:", pictures.before), ("After:", pictures.after))
    return [text_block(said), *(block for label, image in labelled if image for block in (text_block(label), image))]


def _readable(patch: bytes) -> str:
    """Binary data and the lines of deleted files tell a reviewer nothing that their headers do not."""
    files = ("\n" + patch.decode(errors="replace")).split("\ndiff --git ")[1:]
    return "\n".join("diff --git " + _without_bulk(file) for file in files)


def _without_bulk(file: str) -> str:
    header, binary, _ = file.partition("\nGIT binary patch\n")
    if binary:
        return f"{header}\n(binary data)"
    return clip(file, 2000) if file.partition("\n")[2].startswith("deleted file mode") else file


def _results(finding: Finding) -> str:
    lines = [finding.reason]
    if proof := finding.proof:
        lines.append("Failed on the old code, and pass with the patch: " + ", ".join(proof.red[:30]))
        lines.append(f"How they failed:\n{clip(proof.red_output, 6000)}")
    if finding.output:
        lines.append(f"Output:\n{clip(finding.output, 6000)}")
    return "\n".join(lines)
