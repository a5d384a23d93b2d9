"""What the runs that look after a pull request are asked to do."""

from collections.abc import Mapping, Sequence
from typing import Literal

from bot.gates.caps import RunCaps
from bot.github.activity import Activity
from bot.github.pulls import PullRequest
from bot.github.remarks import Remark
from bot.model.request import text_block
from bot.parts import Parts
from bot.runs.spec import RunSpec
from bot.skills.names import ANSWER_REVIEW, FIX_CI, REBASE
from bot.text import clip, tagged
from bot.threads.branches import branch_for

LOG_CHARACTERS = 24_000  # over all logs; the evaluator reads 30,000 of a task
REMARK_CHARACTERS = 40_000
PATCH_CHARACTERS = 60_000


class Briefs:
    def __init__(self, parts: Parts, repo: str, activity: Activity, first: RunSpec | None) -> None:
        """`first` is what the pull request was made for, if it is the bot's own."""
        self._prompts, self._caps, self._repo = parts.prompts, RunCaps.of(parts.config.caps), repo
        self._activity, self._first = activity, first

    @property
    def _pull(self) -> PullRequest:
        return self._activity.pull

    def fix_ci(self, logs: Mapping[str, str]) -> RunSpec:
        room = LOG_CHARACTERS // len(logs)
        shown = [
            tagged("ci_log", f"{clip(name, 200)}\n{log[-room:] or self._prompts.note('no_ci_log')}")
            for name, log in logs.items()
        ]
        task = self._prompts.note("fix_ci", number=self._pull.number, logs="\n".join(shown))
        return self._on_top("goal", FIX_CI, "Fix failed CI", task, [])

    def answer_review(self, remarks: Sequence[Remark]) -> RunSpec:
        threads = {remark.thread for remark in remarks if remark.thread}
        earlier = [other for other in self._activity.conversation if other.thread in threads and other not in remarks]
        task = self._prompts.note("answer_review", number=self._pull.number, comments=_quoted(remarks, "comment"))
        context = [self._prompts.note("earlier_comments", comments=_quoted(earlier, "earlier"))] if earlier else []
        return self._on_top("turn", ANSWER_REVIEW, "Address review comments", task, context)

    def rebase(self, old_base: str, patch: bytes, new_base: str) -> RunSpec:
        """The first run again, so that it meets the same gates."""
        assert self._first
        shown = tagged("old_patch", clip(patch.decode(errors="replace"), PATCH_CHARACTERS))
        note = self._prompts.note("rebase", base=old_base, head=self._pull.head, patch=shown)
        changes = {"skill": REBASE, "background": [text_block(note)], "start": new_base, "onto": self._pull.base}
        afresh: dict[str, object] = {"remarks": [], "origin": None, "card": None, "quiet": False, "sequel": None}
        return self._first.model_copy(update=changes | afresh)

    def _on_top(self, kind: Literal["goal", "turn"], skill: str, title: str, task: str, context: list[str]) -> RunSpec:
        pull, first = self._pull, self._first
        purpose = tagged("purpose", clip(first.task, 8000)) if first else ""
        about = self._prompts.note("pull_request", base=pull.base_commit, purpose=purpose)
        if not first:
            title = f"{title} of pull request {pull.number}"
        return RunSpec(
            kind=kind,
            skill=skill,
            task=task,
            title=title,
            repo=self._repo,
            caps=self._caps,
            background=[text_block(text) for text in (about, *context)],
            start=pull.head,
            branch=pull.branch if first else branch_for(title, f"{pull.head}/{task}"),
            onto=pull.base if first else pull.branch,
        )


def _quoted(remarks: Sequence[Remark], tag: str) -> str:
    room = REMARK_CHARACTERS // len(remarks)
    return "\n".join(
        tagged(tag, clip("\n".join(filter(None, [remark.place, remark.hunk[-600:], remark.body])), room))
        for remark in remarks
    )
