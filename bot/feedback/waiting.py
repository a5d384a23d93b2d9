"""The states in which a report goes no further until a person acts, and what that person is needed for."""

from bot.feedback.states import State

NEEDS_A_PERSON: dict[str, str] = {
    State.ESCALATED: "It looks like an outage or a security problem.",
    State.UNCLEAR: "Its reporter was asked a question.",
    State.ASKING: "A fix needs a member's approval.",
    State.UNREAD: "The model would not triage it.",
    State.PROPOSED: "Its fix waits for review.",
    State.UNFIXED: "It could not be fixed.",
}
