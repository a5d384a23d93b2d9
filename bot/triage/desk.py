"""Takes new reports to triage, and accounts for every one."""

import asyncio
import logging
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from sqlalchemy import bindparam
from sqlmodel import Session, col, select, update

from bot.config import Config
from bot.errors import LoopbotError, Unavailable
from bot.model.accounts import Account
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.prompts import Prompts
from bot.store.database import Database
from bot.store.tables import Loop, Report
from bot.triage.batches import BATCH_ATTEMPTS, end_postponements, serve
from bot.triage.filing import Sent, file_labels
from bot.triage.labels import Surroundings, triage
from bot.triage.matching import Matcher
from bot.triage.reports import DESK, JOINING_SECONDS, MATCHER, files_of, wording
from bot.triage.states import State

log = logging.getLogger(__name__)

BATCH = 25
AT_ONCE = 4
JUST_BEFORE = (
    select(Report.id, Report.text)
    .where(Report.reporter == bindparam("reporter"), Report.channel == bindparam("channel"), Report.part == 0)
    .where(Report.ts > bindparam("since"), Report.ts < bindparam("ts"), Report.text != "")
    .order_by(col(Report.ts).desc())
    .limit(3)
)


class Desk:
    def __init__(self, db: Database, config: Config, model: Model, prompts: Prompts) -> None:
        self._db, self._config, self._model, self._prompts = db, config, model, prompts

    async def run(self) -> None:
        await self._db.transact(end_postponements)  # a restart is how a key is mended
        matcher = Matcher(self._db, self._model, self._prompts)
        async with asyncio.TaskGroup() as clerks:
            for _ in range(AT_ONCE):
                clerks.create_task(serve(self._db, DESK, self._triage, BATCH, listed=False))
                clerks.create_task(serve(self._db, MATCHER, matcher.match, BATCH, listed=True))

    async def _triage(self, loop: Loop, reports: Sequence[Report]) -> None:
        clerk = Clerk.of(self._model, self._prompts, Account.of_loop(self._db.transact, loop))
        repos = list(self._config.repos.values()) if len(self._config.repos) > 1 and not loop.spec["repo"] else []
        sent = await self._db.transact(lambda session: [_prepare(session, report) for report in reports])
        try:
            await triage(
                clerk,
                [each.text for each in sent],
                repos,
                lambda labels: partial(file_labels, sent=sent, labels=labels),
                [each.surroundings for each in sent],
            )
        except Unavailable:
            raise
        except Exception as error:
            log.warning("triage failed: %s", error, exc_info=not isinstance(error, LoopbotError))
            await self._db.transact(partial(file_labels, sent=sent, labels={}, hopeless=True))


def wake_desk(session: Session) -> None:
    """For a worker that starts, and is the only one: its predecessor's claims need not run out first."""
    session.exec(update(Report).where(col(Report.state) == State.NEW).values(not_before=0))


def _prepare(session: Session, report: Report) -> Sent:
    earlier: Sequence[tuple[int, str]] = []
    # A bot's posts are separate forms or alerts. A report that failed in company goes without, in case that was why.
    if not report.from_bot and report.kind is None and report.attempts < BATCH_ATTEMPTS:
        since = str(Decimal(report.ts) - JOINING_SECONDS)
        sender = {"reporter": report.reporter, "channel": report.channel, "since": since, "ts": report.ts}
        earlier = session.exec(JUST_BEFORE, params=sender).all()
    surroundings = Surroundings([text for _, text in reversed(earlier)], files_of(session, report))
    return Sent(report.id, wording(report), surroundings, earlier[0][0] if earlier else None)
