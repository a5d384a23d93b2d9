"""A run's journal as lines to read, a page at a time."""

from dataclasses import dataclass

from sqlmodel import Session, col, func, select

from bot.model.request import text_of
from bot.runs import entries
from bot.store import tables
from bot.store.tables import Run
from bot.text import clip, headline

ENTRIES = 200  # a page
LONGEST = 3000
UNREAD = ("opened", "saved", "pictured")  # they hold whole conversations, patches and images
MARKERS = {
    "opened": "A conversation with the model began",
    "round_began": "Round {}",
    "pictured": "The harness took pictures of the page",
}


@dataclass(frozen=True)
class Moment:
    kind: str
    label: str
    summary: str = ""
    detail: str = ""
    failed: bool = False


def timeline(session: Session, run: Run, start: int) -> list[tuple[float, Moment]]:
    """Each with its seconds since the run was asked for."""
    row = tables.Entry
    ours, number = col(row.run_id) == run.id, col(row.number)
    rounds = session.exec(select(func.count()).where(ours, number < start, row.kind == "round_began")).one()
    page = (ours, number >= start, number < start + ENTRIES)
    data = dict(session.exec(select(row.number, row.data).where(*page, col(row.kind).not_in(UNREAD))).all())
    moments = []
    for at, created, kind in session.exec(select(row.number, row.created, row.kind).where(*page).order_by(number)):
        rounds += kind == "round_began"
        if kind in MARKERS:
            moments.append((created - run.created, Moment(kind, "", MARKERS[kind].format(rounds))))
        elif at in data and (moment := _read(entries.ENTRY.validate_json(data[at]))):
            moments.append((created - run.created, moment))
    return moments


def _read(entry: entries.Entry) -> Moment | None:
    match entry:
        case entries.Began():
            return _moment("Harness", entry.briefing)
        case entries.Told():
            return _moment("Harness", text_of(entry.content))
        case entries.Steered():
            return _moment("Person", entry.text)
        case entries.Replied():
            return _moment("Agent", text_of(entry.content))
        case entries.ToolRan():
            return _moment("Tool", entry.action or entry.output, entry.output, failed=entry.failed)
        case entries.SkillUsed():
            return _moment("Skill", entry.terms.name)
        case entries.HandedOver(cap=str(cap)):
            return _moment("Cap", cap, failed=True)
        case entries.Examined(finding=finding):
            return _moment("Check", finding.reason, finding.output, failed=not finding.passed)
        case entries.Reviewed(review=review):
            verdict = review.verdict.replace("_", " ").capitalize()
            return _moment("Review", f"{verdict}. {review.evidence}", failed=review.verdict != "met")
    return None


def _moment(label: str, text: str, output: str = "", *, failed: bool = False) -> Moment | None:
    if not (text := clip(text.strip(), LONGEST)):
        return None
    summary = headline(text, 200)
    detail = "\n\n".join(filter(None, [text if text != summary else "", clip(output.strip(), LONGEST)]))
    return Moment(label.lower(), label, summary, detail, failed)
