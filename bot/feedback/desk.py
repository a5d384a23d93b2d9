"""Takes new reports to triage, in batches of whatever is waiting, and accounts for every one."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from functools import partial

from sqlmodel import Session, col, select, update

from bot.config import Config
from bot.errors import LoopbotError, Unavailable
from bot.feedback.states import State
from bot.feedback.triage import Label, triage
from bot.model.accounts import Account
from bot.model.client import Model
from bot.prompts import Prompts
from bot.store.database import Database, ring
from bot.store.inbox import notify, receive
from bot.store.tables import Loop, Report
from bot.text import headline

log = logging.getLogger(__name__)

DESK = "desk"
BATCH = 25
AT_ONCE = 4
CLAIM_SECONDS = 300
BATCH_ATTEMPTS = 2  # after that a report goes alone, so that one bad message spoils no other
MOST_ATTEMPTS = 3


class Desk:
    def __init__(self, db: Database, config: Config, model: Model, prompts: Prompts) -> None:
        self._db, self._config, self._model, self._prompts = db, config, model, prompts

    async def run(self) -> None:
        await asyncio.gather(*(self._serve() for _ in range(AT_ONCE)))

    async def _serve(self) -> None:
        with self._db.listen(DESK) as bell:
            while True:
                try:
                    if claimed := await self._db.transact(_claim):
                        await self._triage(*claimed)
                        continue
                except Unavailable as outage:
                    log.warning("%s", outage)
                await bell.wait(5)

    async def _triage(self, loop: Loop, reports: Sequence[Report]) -> None:
        account = Account(self._db.transact, loop_id=loop.id, loop_owner=loop.owner)
        repos = list(self._config.repos.values()) if len(self._config.repos) > 1 and not loop.spec["repo"] else []
        file = partial(_file, reports=reports)
        try:
            await triage(
                partial(self._model.call, account),
                self._prompts,
                self._model.models.small,
                [report.text for report in reports],
                repos,
                lambda labels: partial(file, labels=labels),
            )
        except Unavailable as outage:
            log.info("triage waits: %s", outage)
            await self._db.transact(partial(_postpone, reports=reports, outage=outage))
        except Exception as error:
            log.warning("triage failed: %s", error, exc_info=not isinstance(error, LoopbotError))
            await self._db.transact(partial(file, labels={}, hopeless=True))


def wake_desk(session: Session) -> None:
    session.exec(update(Report).where(col(Report.state) == State.NEW).values(not_before=0))
    ring(session, DESK)


def _claim(session: Session) -> tuple[Loop, Sequence[Report]] | None:
    now = time.time()
    active = select(Loop.id).where(Loop.state == "active")
    due = select(Report).where(Report.state == State.NEW, Report.not_before <= now, col(Report.loop_id).in_(active))
    due = due.order_by(col(Report.id)).with_for_update(skip_locked=True)
    if not (first := session.exec(due.limit(1)).first()):
        return None
    batch = due.where(Report.loop_id == first.loop_id, Report.attempts < BATCH_ATTEMPTS).limit(BATCH)
    reports = session.exec(batch).all() if first.attempts < BATCH_ATTEMPTS else [first]
    for report in reports:
        report.not_before = now + CLAIM_SECONDS
    return session.get_one(Loop, first.loop_id), reports


def _file(session: Session, reports: Sequence[Report], labels: Mapping[int, Label], hopeless: bool = False) -> None:
    unfiled = select(Report).where(col(Report.id).in_([report.id for report in reports]), Report.state == State.NEW)
    current = {report.id: report for report in session.exec(unfiled.with_for_update())}
    for position, sent in enumerate(reports):
        if not (report := current.get(sent.id)):
            continue
        report.not_before = 0
        if report.text != sent.text:  # edited meanwhile
            continue
        if label := labels.get(position):
            _label(session, report, label)
            continue
        report.attempts = max(report.attempts + 1, BATCH_ATTEMPTS if hopeless else 0)
        if report.attempts >= MOST_ATTEMPTS:
            report.state = State.UNREAD
            receive(session, "triaged", f"{report.id}/unread", {"report": report.id})


def _label(session: Session, report: Report, label: Label) -> None:
    report.kind, report.severity, report.repo = label.kind, label.severity, label.repo or None
    report.title = headline(label.title)
    report.state = State.TRIAGED if label.kind == "bug" else State.NOTED
    if label.kind in ("bug", "feature"):
        receive(session, "triaged", f"{report.id}/{time.time()}", {"report": report.id})


def _postpone(session: Session, reports: Sequence[Report], outage: Unavailable) -> None:
    waiting = update(Report).where(col(Report.id).in_([report.id for report in reports]))
    session.exec(waiting.values(not_before=time.time() + outage.retry_after))
    if outage.needs_operator:
        notify(session, outage.key, str(outage))
