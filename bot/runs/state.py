"""Where a run stands: its journal, folded. Any worker that reads the same entries gets the same state."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.gates.done import GIVING_UP, Finding, Review
from bot.gates.outcomes import Event, Restart, Round
from bot.gates.progress import Stall, best_round, find_stall
from bot.runs import entries
from bot.runs.briefs import Brief
from bot.runs.conversation import Conversation
from bot.runs.spec import Outcome
from bot.skills.format import Terms
from bot.text import fingerprint, headline
from bot.verify.camera import Pictures, View

TRIED_KEPT = 15


@dataclass
class RoundState:
    handover: entries.HandedOver | None = None
    patch: bytes = b""
    finding: Finding | None = None
    review: Review | None = None
    pictures: Pictures | None = None

    def outcome(self) -> Round:
        assert self.finding
        return Round.of(
            tree=tree_of(self.patch),
            failing=self.finding.failing,
            passed=self.finding.tests_passed,
            score=self.finding.score,
            failure=self.review.evidence if self.review else f"{self.finding.reason}\n{self.finding.output}",
        )


class RunState:
    def __init__(self, journal: Iterable[entries.Entry] = ()) -> None:
        self.began: entries.Began | None = None
        self.rounds: list[RoundState] = []
        self.patch = b""
        self.refusal: str | None = None
        self.unsaved: list[entries.ToolRan] = []
        self.tried: list[str] = []
        self.steers: list[entries.Steered] = []
        self.stall: Stall | None = None
        self.skills: dict[str, Terms] = {}
        self.briefs: list[Brief] = []
        self.bumped: entries.Bumped | None = None
        self.view: View | None = None
        self.pictures: Pictures | None = None  # the latest
        self._conversation: Conversation | None = None
        self._history: list[Event] = []
        for entry in journal:
            self.apply(entry)

    @property
    def opened(self) -> bool:
        return self._conversation is not None

    @property
    def conversation(self) -> Conversation:
        assert self._conversation
        return self._conversation

    @property
    def steered(self) -> int:
        return self.steers[-1].steer_id if self.steers else 0

    @property
    def dispatches(self) -> bool:
        """Whether the agent has handed over with briefs, in place of a change of its own."""
        handover = self.rounds[-1].handover
        words = handover.last_words if handover else ""
        return bool(self.briefs and words and not self.patch and not GIVING_UP.search(words))

    def apply(self, entry: entries.Entry) -> None:
        match entry:
            case entries.Began():
                self.began, self.patch = entry, entry.patch
            case entries.Opened():
                self._conversation = Conversation(entry)
            case entries.Told():
                self.conversation.add_blocks(entry.content)
            case entries.Steered():
                self.steers.append(entry)
                self._restart(Restart(why="person"))
            case entries.Replied():
                self.conversation.add_reply(entry)
            case entries.ToolRan():
                self.conversation.add_result(entry)
                self.unsaved.append(entry)
                if entry.writes != "no":
                    self.tried = [*self.tried[1 - TRIED_KEPT :], headline(entry.action, 120)]
            case entries.SkillUsed():
                self.skills[entry.terms.name] = entry.terms
            case entries.Framed():
                self.view = entry.view
            case entries.Briefed():
                self.briefs = entry.briefs
            case entries.Gathered():
                self.rounds[-1].patch = entry.patch
            case entries.Bumped():
                self.bumped = entry
            case entries.Pictured():
                self.pictures = self.rounds[-1].pictures = entry.pictures
            case entries.Saved():
                self.patch = self.patch if entry.patch is None else entry.patch
                self.refusal, self.unsaved = entry.refusal, []
                for step in entry.steps:
                    self._observe(step)
            case entries.RoundBegan():
                self.rounds.append(RoundState())
                if entry.after_stall:
                    self._restart(Restart(why="stall"))
            case entries.HandedOver():
                self.rounds[-1].handover, self.rounds[-1].patch = entry, self.patch
            case entries.Examined():
                self.rounds[-1].finding = entry.finding
                if not entry.finding.passed:
                    self._observe(self.rounds[-1].outcome())
            case entries.Reviewed():
                self.rounds[-1].review = entry.review
                self._observe(self.rounds[-1].outcome())

    def best(self) -> RoundState:
        """The best round that changed something; failing that, the work as it stands."""
        examined = [past for past in self.rounds if past.finding]
        if candidates := [past for past in examined if past.patch and past.finding and past.finding.head]:
            return candidates[best_round([past.outcome() for past in candidates])]
        return examined[-1] if examined and examined[-1].patch == self.patch else RoundState(patch=self.patch)

    def outcome(self, best: RoundState, *, accepted: bool) -> Outcome:
        return Outcome(
            base=self.began.base if self.began else None,
            before=self.began.before if self.began else None,
            accepted=accepted,
            summary=best.handover.last_words if best.handover else "",
            finding=best.finding,
            review=best.review,
            tried=list(dict.fromkeys(self.tried)),
        )

    def _observe(self, event: Event) -> None:
        if not self.stall:
            self._history.append(event)
            self.stall = find_stall(self._history)

    def _restart(self, restart: Restart) -> None:
        self._history.append(restart)
        self.stall = None


def tree_of(patch: bytes) -> str:
    """All of a run's patches share one base, so a patch identifies a tree."""
    return fingerprint(patch)
