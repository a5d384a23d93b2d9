"""The proactive loop: from a message in a watched channel to a run that fixes it. Its steps are in feedback/."""

from bot.feedback.reports import report_at
from bot.loops.feedback.admission import after_proposal, after_triage
from bot.loops.feedback.arrival import after_labels, fetch_files
from bot.loops.feedback.fixes import dispatch
from bot.loops.feedback.questions import after_questions
from bot.loops.feedback.revisions import after_withdrawal, revise_report
from bot.loops.feedback.threads import after_reply
from bot.loops.parts import Handlers

__all__ = ["HANDLERS", "after_reply", "dispatch", "report_at", "revise_report"]

HANDLERS: Handlers = {
    "files": fetch_files,
    "labelled": after_labels,
    "triaged": after_triage,
    "questions": after_questions,
    "proposed": after_proposal,
    "withdrawn": after_withdrawal,
}
