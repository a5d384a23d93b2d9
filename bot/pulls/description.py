"""A pull request's title and text, which say of each of the bot's commits what was shown for that very commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.github.text import defuse, inline
from bot.runs.receipt import Line
from bot.runs.spec import Outcome
from bot.store.tables import Run
from bot.text import clip

VERDICTS = {"fix": "Proven fix", "goal": "Goal reached", "turn": "Checks pass"}
LIMIT = (
    "A receipt holds for the commit that it names, and for none that is pushed later. "
    "Patched code runs inside the test process, so please review this like any other change."
)


@dataclass(frozen=True)
class Commit:
    run: Run
    head: str
    receipt: list[Line]


@dataclass(frozen=True)
class Description:
    commits: Sequence[Commit]  # the bot's commits on the branch, oldest first
    replaced: Commit | None  # a fix or a goal whose commit gave way to one that was checked less
    thread: str | None

    @property
    def needs_review(self) -> bool:
        return any(commit.run.ending != "done" for commit in (self.replaced, *self.commits) if commit)

    @property
    def title(self) -> str:
        title: str = self.commits[0].run.spec["title"]
        return f"Needs review: {title.removeprefix('Fix: ')}" if self.needs_review else title

    @property
    def body(self) -> str:
        first, *later = self.commits
        paragraphs = [self._caveat(), *_account(first, VERDICTS[first.run.kind], "### Receipt")]
        for commit in later:
            paragraphs += [f"### Later commit {commit.head[:12]}", *_account(commit, "Checks pass", "")]
        if self.thread:
            paragraphs.append(f"From [this Slack thread]({self.thread}).")
        return "\n\n".join(filter(None, [*paragraphs, f"Opened by Loopbot. {LIMIT}"]))

    def _caveat(self) -> str:
        first, last = self.commits[0], self.commits[-1]
        if old := self.replaced:
            verdict = f"{_verdict(old.run, VERDICTS[old.run.kind])}. {defuse(' '.join(old.run.reason.split()))}"
            return f"> This replaces the earlier commit {old.head[:12]}. Of that one only: {verdict}"
        if first is last:
            return ""
        what = "proof" if first.run.kind == "fix" else "receipt"
        return (
            f"> The {what} below is of the earlier commit {first.head[:12]}, and was not repeated for "
            f"{last.head[:12]}. Each later commit has a receipt of its own."
        )


def _verdict(run: Run, if_done: str) -> str:
    return if_done if run.ending == "done" else "Needs review"


def _account(commit: Commit, if_done: str, heading: str) -> list[str]:
    items = (
        f"- **{line.label}:** {defuse(' '.join(line.text.split()))} {', '.join(map(inline, line.code))}"
        for line in commit.receipt
    )
    return [
        f"**{_verdict(commit.run, if_done)}.** {defuse(commit.run.reason)}",
        defuse(clip(Outcome.model_validate(commit.run.outcome).summary, 6000)),
        heading,
        "\n".join(item.rstrip() for item in items),
    ]
