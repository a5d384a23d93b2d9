"""What a report is waiting for.

reading -> new -> noted                                    no bug, or the watch only triages
               -> unread                                   triage gave no usable answer
               -> joined                                   it goes on with the message before it
               -> triaged -> duplicate | escalated | taken
                          -> unclear -> new                its reporter answered the question
                          -> asking -> dismissed | waiting
                          -> waiting -> fixing -> unfixed -> fixing | proposed
                                               -> proposed -> closed
                                                           -> merged -> new      "still broken"
"""

from enum import StrEnum
from typing import Literal, get_args

Kind = Literal["bug", "feature", "question", "other"]
Severity = Literal["critical", "high", "normal", "low"]


class State(StrEnum):
    READING = "reading"  # its files are being fetched
    NEW = "new"  # at triage, and once it is listed, being compared with earlier reports
    NOTED = "noted"
    UNREAD = "unread"
    JOINED = "joined"
    TRIAGED = "triaged"
    DUPLICATE = "duplicate"
    ESCALATED = "escalated"
    TAKEN = "taken"
    UNCLEAR = "unclear"
    ASKING = "asking"
    DISMISSED = "dismissed"
    WAITING = "waiting"
    FIXING = "fixing"
    PROPOSED = "proposed"
    UNFIXED = "unfixed"
    MERGED = "merged"
    CLOSED = "closed"
    DELETED = "deleted"


NOT_STARTED = (State.READING, State.NEW, State.TRIAGED, State.ESCALATED, State.UNCLEAR, State.ASKING, State.WAITING)
PUBLISHED = (State.PROPOSED, State.MERGED, State.CLOSED)
STARTED = (State.FIXING, State.UNFIXED, *PUBLISHED)
OPEN = (*NOT_STARTED, State.FIXING, State.PROPOSED, State.UNFIXED)


def urgency(severity: str | None) -> int:
    """Lower is more urgent."""
    return get_args(Severity).index(severity or "normal")


# In these a report goes no further until a person acts.
NEEDS_A_PERSON: dict[str, str] = {
    State.ESCALATED: "It looks like an outage or a security problem.",
    State.UNCLEAR: "Its reporter was asked a question.",
    State.ASKING: "A fix needs a member's approval.",
    State.UNREAD: "The model would not triage it.",
    State.PROPOSED: "Its fix waits for review.",
    State.UNFIXED: "It could not be fixed.",
}
