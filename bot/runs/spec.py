"""What a run was asked to do, and what came of it."""

from typing import Literal

from pydantic import BaseModel

from bot.gates.caps import RunCaps
from bot.gates.done import Finding, Review
from bot.model.request import Block
from bot.workspace.dependencies import Upgrade


class Goal(BaseModel):
    """A command that decides a goal."""

    command: str
    at_least: float | None = None
    at_most: float | None = None
    allow: list[str] = []

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"print at least {self.at_least:g}"
        return "exit with 0" if self.at_most is None else f"print at most {self.at_most:g}"


class Sequel(BaseModel):
    """How a run goes on from the one that it follows."""

    retry: bool = False  # one more try at the same task, rather than a new request
    same_conversation: bool = False
    same_patch: bool = True


class Origin(BaseModel):
    """The Slack message that led to a run."""

    channel: str
    ts: str
    thread_ts: str


class RunSpec(BaseModel):
    kind: Literal["fix", "goal", "turn"]
    task: str
    title: str  # of its commit and pull request, so it names nobody
    caps: RunCaps
    repo: str | None = None
    goal: Goal | None = None
    background: list[Block] = []  # the thread and its files, which are not orders
    remarks: list[str] = []  # for the reply, such as a file that could not be read
    origin: Origin | None = None
    branch: str | None = None
    card: str | None = None  # the outbox key of a message that becomes its status card
    quiet: bool = False  # it has no status card
    skill: str | None = None  # the built-in skill that leads it, in place of its kind's
    start: str | None = None  # a commit to work from, in place of the tip of the repository's branch
    onto: str | None = None  # the branch that its pull request is for, if not the repository's
    sequel: Sequel | None = None
    is_part: bool = False  # its task comes from a parent's order, also when it is tried again by itself
    whole: Goal | None = None  # that parent's goal
    upgrade: Upgrade | None = None  # a script makes this change before the agent is asked

    @property
    def tag(self) -> str:
        """What prompts call its task."""
        return {"fix": "report", "goal": "goal", "turn": "request"}[self.kind]


class Outcome(BaseModel):
    """The best round of a run that has ended."""

    base: str | None = None
    accepted: bool = False
    summary: str = ""  # the agent's own words
    finding: Finding | None = None
    review: Review | None = None
    before: Finding | None = None  # the goal's check on the untouched code
    tried: list[str] = []
