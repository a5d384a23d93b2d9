"""The record. Times are seconds since the epoch, and money is in millionths of a US dollar."""

import time
from typing import Any

from sqlalchemy import JSON, BigInteger, Column, Index, LargeBinary, UniqueConstraint
from sqlmodel import Field, SQLModel

Json = dict[str, Any]


class Numbered(SQLModel):
    id: int = Field(default=None, primary_key=True)
    created: float = Field(default_factory=time.time)


class Inbox(Numbered, table=True):
    """Something that happened and must be dealt with once: a message, a command, a click, a tick, a run's ending."""

    __table_args__ = (Index("ix_inbox_state_id", "state", "id"),)

    key: str = Field(unique=True)
    kind: str
    lane: str  # items of one lane are handled in order
    payload: Json = Field(sa_type=JSON)
    state: str = "new"  # new, taken, done, failed; held while it waits for a click
    attempts: int = 0
    not_before: float = 0


class Outbox(Numbered, table=True):
    """Something to say in Slack once. A row whose version is ahead of the sent one is edited in place."""

    __table_args__ = (Index("ix_outbox_state_id", "state", "id"),)

    key: str = Field(unique=True)
    kind: str  # message, reaction, whisper, file
    channel: str
    thread_ts: str | None = None
    payload: Json = Field(sa_type=JSON)
    state: str = "new"  # new, sent, dropped
    version: int = 1
    ts: str | None = None
    unsure_since: float | None = None  # an attempt may have gone through: look before sending again
    attempts: int = 0
    not_before: float = 0
    error: str | None = None


class Loop(Numbered, table=True):
    """A routine that a person started in Slack."""

    key: str | None = Field(default=None, unique=True)  # held while it lives, so a channel has one watch
    kind: str
    owner: str
    channel: str
    spec: Json = Field(sa_type=JSON)
    schedule: Json = Field(sa_type=JSON)
    next_tick: float | None = None
    memory: Json = Field(default_factory=dict, sa_type=JSON)  # what one tick leaves for the next
    state: str = Field(default="active", index=True)  # active, paused, stopped
    note: str = ""  # why it is paused or stopped
    last_tick: float | None = None  # how far its ticks have dealt with the past


class Tick(Numbered, table=True):
    """A loop's time came."""

    __table_args__ = (UniqueConstraint("loop_id", "due", name="uq_tick_due"),)

    loop_id: int
    due: float
    missed: int = 0  # earlier times that this one stands in for


class Flag(SQLModel, table=True):
    """A small fact that must outlast a restart."""

    key: str = Field(primary_key=True)
    value: Json = Field(sa_type=JSON)


class Report(Numbered, table=True):
    """A message in a watched channel, or one of several bugs in it, and what became of it."""

    __table_args__ = (
        UniqueConstraint("channel", "ts", "part", name="uq_report_message"),
        Index("ix_report_sender", "reporter", "channel", "ts"),
        Index("ix_report_reporter_state", "reporter", "state"),
        Index("ix_report_state_listed", "state", "listed"),
        Index("ix_report_state_told", "state", "told_to_wait"),
    )

    loop_id: int = Field(index=True)
    channel: str
    ts: str
    part: int = 0  # which of the message's bugs it is
    split: bool = False  # the message has other bugs too, so only the title says which this is
    reporter: str
    from_bot: bool = False
    text: str
    notes: dict[str, str] = Field(default_factory=dict, sa_type=JSON)  # what later messages added, by their ts
    outside_words: bool = False  # a note is from someone who cannot direct the bot
    joined_to: int | None = Field(default=None, index=True)  # the report that this message goes on with
    read_until: str | None = None  # the newest reply that a scan has seen
    state: str = "new"  # bot.triage.states has them all
    attempts: int = 0  # at triage
    not_before: float = 0

    kind: str | None = None
    severity: str | None = None
    title: str = ""
    repo: str | None = None
    language: str = "en"  # the reporter's, as an ISO 639 code
    question: str = ""  # what triage would ask of a vague one
    answered: bool = False  # its reporter has replied to that
    large: bool = False
    urgent: bool = False
    listed: int | None = Field(default=None, index=True)  # its turn: it can only repeat a report listed before it
    duplicate_of: int | None = Field(default=None, index=True)  # the first report of its group

    approved_by: str | None = None
    taken_by: str | None = None
    reopened: int = 0
    told_to_wait: bool = False
    work_channel: str | None = None  # where the bot speaks of it, if not in its own thread
    draft: str = ""  # a reply that waits for a member's approval
    answer: str = ""  # what members replied to a question


class Attachment(SQLModel, table=True):
    """The files of a message that belongs to a report, as the model gets them."""

    channel: str = Field(primary_key=True)
    ts: str = Field(primary_key=True)
    blocks: list[Json] = Field(sa_type=JSON)


class Run(Numbered, table=True):
    __table_args__ = (UniqueConstraint("parent_id", "part", name="uq_run_part"),)

    kind: str  # fix, goal, turn
    spec: Json = Field(sa_type=JSON)
    repo: str | None = None
    loop_id: int | None = Field(default=None, index=True)
    report_id: int | None = Field(default=None, index=True)
    person: str | None = None  # who asked, and whose daily cap pays
    channel: str | None = None  # where it speaks; a run from the terminal has none
    thread_ts: str | None = Field(default=None, index=True)
    follows: int | None = Field(default=None, unique=True)  # a run has at most one sequel
    priority: int = 5  # lower goes first
    orders: list[Json] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))  # for its children
    parent_id: int | None = None
    part: int | None = None  # which of its parent's orders it carries out

    state: str = Field(default="queued", index=True)  # queued, running, waiting, ended
    lease: int = 0
    lease_until: float = 0
    entries: int = 0  # the length of its journal
    not_before: float = 0
    stopped_by: str | None = None
    steered: int = 0  # the last Steer that the agent was given
    activity: str = ""  # what it is doing, or waiting for
    rounds: int = 0
    seconds: float = 0
    card_stale: bool = Field(default=True, index=True)
    awaits_thread: bool = Field(default=False, index=True)  # its card goes out on its own, and will start one

    ending: str | None = None
    reason: str = ""
    outcome: Json = Field(default_factory=dict, sa_type=JSON)
    patch: bytes | None = Field(default=None, sa_type=LargeBinary)
    ended: float | None = None


class Entry(SQLModel, table=True):
    """One line of a run's append-only journal."""

    run_id: int = Field(primary_key=True)
    number: int = Field(primary_key=True)
    created: float
    kind: str
    data: str


class Steer(Numbered, table=True):
    """What a person told a run while it was working."""

    run_id: int = Field(index=True)
    text: str
    files: list[Json] = Field(sa_type=JSON)  # as the model gets them
    message: Json = Field(sa_type=JSON)  # handled as a new request if the run ends before it hears this


class Pull(Numbered, table=True):
    """A branch that the bot pushed, with its pull request if the remote is GitHub."""

    __table_args__ = (UniqueConstraint("repo", "branch", name="uq_pull_branch"),)

    repo: str
    branch: str
    run_id: int = Field(index=True)
    head: str
    number: int | None = None
    url: str | None = None
    state: str = Field(index=True)  # pushed, open, merged, closed
    memory: Json = Field(default_factory=dict, sa_type=JSON)  # what was last seen of it
    settled: float | None = None  # when it was found merged or closed


class Budget(SQLModel, table=True):
    """The running total of one run, or of one day of a loop, a person or the workspace."""

    key: str = Field(primary_key=True)
    spent: int = Field(default=0, sa_type=BigInteger)
    held: int = Field(default=0, sa_type=BigInteger)  # reserved by calls in flight
    calls: int = 0


class Spend(Numbered, table=True):
    """One model call. Until it is settled, and for good if it is lost, its amount is the worst case."""

    day: str = Field(index=True)
    run_id: int | None = Field(default=None, index=True)
    loop_id: int | None = None
    model: str
    purpose: str
    budgets: list[str] = Field(sa_type=JSON)
    amount: int = Field(sa_type=BigInteger)
    state: str = Field(default="held", index=True)  # held, settled, lost
