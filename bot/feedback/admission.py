"""Decides what a triaged report leads to: a fix, a question, a person, a link to another report, or nothing."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlmodel import Session, col, func, or_, select

from bot.feedback import cards
from bot.feedback.arrival import batch_of
from bot.feedback.fixes import start_fixes
from bot.feedback.phrases import Phrases, phrases_for
from bot.feedback.watches import WatchSpec
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import Content, escape
from bot.slack.outbox import Place, post, show
from bot.store.database import Work
from bot.store.tables import Inbox, Loop, Report, Run
from bot.threads.buttons import button
from bot.threads.places import aside
from bot.triage.reports import announce, first_of, is_fresh, reports_by_id
from bot.triage.states import State
from bot.values import DAY


@dataclass
class Admission:
    """What had to be looked up about a batch, and the decision on each of its reports."""

    parts: Parts
    spec: WatchSpec
    work_channel: str | None
    responder: str
    responder_can_read: bool = False
    trusted: set[str] = field(default_factory=set)
    phrases: dict[str, Phrases] = field(default_factory=dict)
    nameable: set[str] = field(default_factory=set)  # channels that everyone who reads this one may see

    def admit(self, session: Session, report: Report) -> State:
        report.work_channel = self.work_channel
        if report.urgent and not report.taken_by:
            alarm = cards.alarm(self.parts, report, readable=self.responder_can_read, fixing=self.spec.fix != "off")
            show(session, cards.urgent_key(report), Place(self.responder), alarm)
            return State.ESCALATED
        if report.kind != "bug":
            return State.NOTED
        if report.duplicate_of:
            if is_fresh(report):
                cards.say(session, report, self._link_to_first(session, report))
            return State.DUPLICATE
        if report.taken_by:
            return State.TAKEN
        if self.spec.fix == "off":
            cards.amend(session, report, "This watch now only triages, so I will not try to fix this.")
            return State.NOTED
        if report.question and not (report.answered or report.from_bot):
            cards.say(session, report, self._question(report))
            return State.UNCLEAR
        if why := self._needs_approval(session, report):
            cards.say(session, report, cards.approval(self.parts, report, why))
            return State.ASKING
        report.told_to_wait = False
        cards.amend(session, report, "Thanks. I will try to fix this.")
        return State.WAITING

    def _link_to_first(self, session: Session, report: Report) -> Content:
        first, phrases = first_of(session, report), self.phrases.get(report.language, Phrases())
        words = escape(phrases.duplicate) + (f" ({escape(report.title)})" if report.split else "")
        if first.channel in self.nameable and first.text:
            words += f" {cards.link_to(self.parts, first, phrases.first_report)}"
        return cards.to_reporter(self.parts, report, words, button("Not the same", f"apart {report.id}"))

    def _question(self, report: Report) -> Content:
        words = escape(f"{report.question} {self.phrases.get(report.language, Phrases()).how_to_answer}")
        card = cards.to_reporter(self.parts, report, words, *cards.corrections(report.id))
        # The thread shows a member the message, but not what was added to it, and a click must cover all.
        if report.work_channel or not report.notes:
            card.blocks += content.buttons(cards.fix_button(report, "Try it as it is"))
        return card

    def _needs_approval(self, session: Session, report: Report) -> str | None:
        reasons = ["It looks too large for me."] * report.large
        reasons += ["I am not sure what goes wrong."] * bool(report.question)
        if report.from_bot or report.outside_words or report.reporter not in self.trusted:
            reasons.append("It comes from someone who cannot direct me.")
        elif self.spec.fix == "ask":
            reasons.append("This watch asks before each fix.")
        elif _automatic_fixes(session, report.reporter) >= (most := self.parts.config.caps.fixes_per_reporter):
            reasons.append(f"Its reporter has had {most} automatic fixes in a day.")
        return " ".join(reasons) or None


async def after_triage(parts: Parts, item: Inbox) -> Work[None]:
    watch, reports = await parts.db.transact(partial(batch_of, item=item))
    admission = await _look_up(parts, watch, reports)

    def admit(session: Session) -> None:
        triaged = [row for row in reports_by_id(session, item.payload["reports"]) if row.state == State.TRIAGED]
        for report in triaged:
            report.state = admission.admit(session, report)
        if admission.spec.fix != "off":
            asked = [row for row in triaged if row.kind == "question" and not (row.urgent or row.from_bot)]
            announce(session, "questions", list(filter(is_fresh, asked)))
        if any(report.state == State.WAITING for report in triaged):
            start_fixes(session, parts)

    return admit


async def after_proposal(parts: Parts, item: Inbox) -> Work[None] | None:
    def proven(session: Session) -> Report | None:
        endings = select(Run.ending).where(Run.report_id == item.payload["report"]).order_by(col(Run.id).desc())
        return session.get(Report, item.payload["report"]) if session.exec(endings).first() == "done" else None

    if not (report := await parts.db.transact(proven)) or report.work_channel or not report.text:
        return None
    words = Content(text=escape((await phrases_for(parts, report)).fixed))
    return partial(post, key=item.key, place=cards.report_place(report), content=words)


async def _look_up(parts: Parts, watch: Loop, reports: Sequence[Report]) -> Admission:
    spec, access, gatekeeper = WatchSpec.model_validate(watch.spec), parts.config.access, parts.gatekeeper
    shared = (await parts.directory.channel(watch.channel)).shared
    work_channel = await aside(parts, watch.channel, spec.report_to, watch.owner) if shared else None
    found = Admission(parts, spec, work_channel, access.responder(watch.owner))
    if any(report.urgent for report in reports):
        found.responder_can_read = await gatekeeper.can_read(found.responder, watch.channel)
    bugs = [report for report in reports if report.kind == "bug" and not report.urgent]
    if spec.fix != "off":
        senders = {report.reporter for report in bugs if not report.from_bot}
        found.trusted = {sender for sender in senders if await gatekeeper.allowed(sender, "command")}
    for report in {report.language: report for report in bugs if report.question or report.duplicate_of}.values():
        found.phrases[report.language] = await phrases_for(parts, report)
    if firsts := [report.duplicate_of for report in bugs if report.duplicate_of]:
        query = select(Report.channel).where(col(Report.id).in_(firsts)).distinct()
        channels = await parts.db.transact(lambda session: session.exec(query).all())
        found.nameable = {channel for channel in channels if await gatekeeper.can_read(watch.channel, channel)}
    return found


def _automatic_fixes(session: Session, reporter: str) -> int:
    """A fix counts even if its report was deleted or taken afterwards."""
    started = select(Run.id).where(Run.report_id == Report.id).exists()
    automatic = select(func.count()).where(
        Report.reporter == reporter,
        or_(Report.state == State.WAITING, started),
        col(Report.approved_by).is_(None),
        Report.created > time.time() - DAY,
    )
    return session.exec(automatic).one()
