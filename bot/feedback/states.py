"""What a report is waiting for.

new -> noted                                     not a bug, or the watch only triages
    -> unread                                    triage gave no usable answer
    -> triaged -> asking -> dismissed
               -> asking -> waiting
               -> waiting -> fixing -> proposed  a branch or pull request waits for review
                                    -> unfixed -> fixing
"""

from enum import StrEnum
from typing import Literal, get_args

Kind = Literal["bug", "feature", "question", "other"]
Severity = Literal["critical", "high", "normal", "low"]


class State(StrEnum):
    NEW = "new"
    NOTED = "noted"
    UNREAD = "unread"
    TRIAGED = "triaged"
    ASKING = "asking"
    DISMISSED = "dismissed"
    WAITING = "waiting"
    FIXING = "fixing"
    PROPOSED = "proposed"
    UNFIXED = "unfixed"
    MERGED = "merged"
    CLOSED = "closed"
    DUPLICATE = "duplicate"


NOT_STARTED = (State.NEW, State.TRIAGED, State.ASKING, State.WAITING)
OPEN = (*NOT_STARTED, State.FIXING, State.PROPOSED, State.UNFIXED)


def urgency(severity: str | None) -> int:
    """Lower is more urgent."""
    return get_args(Severity).index(severity or "normal")
