"""Links a report to the earlier one that it repeats: a local search proposes, and the small model confirms."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial

from pydantic import BaseModel
from sqlmodel import Session, col, select, update

from bot.errors import LoopbotError, Unavailable
from bot.model.accounts import Account
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.prompts import Prompts
from bot.store.database import Database, Work
from bot.store.tables import Loop, Report
from bot.text import clip, tagged
from bot.triage.batches import BATCH_ATTEMPTS
from bot.triage.candidates import NO_HOME, choose_candidates, searched_text
from bot.triage.reports import first_of, reports_by_id, to_admission, wording
from bot.triage.similar import Index
from bot.triage.states import State

log = logging.getLogger(__name__)

REMEMBERED = 25_000  # reports; the index is built anew from these when it has grown to twice as many
PAGE = 200
HITS = 15  # more than the model is shown, since several may be of one group or out of the question
LONGEST = 700

Candidates = Mapping[int, Sequence[Report]]  # by the id of the new report


class Repeat(BaseModel):
    report: int
    repeats: int


class Repeats(BaseModel):
    duplicates: list[Repeat] = []


class Matcher:
    def __init__(self, db: Database, model: Model, prompts: Prompts) -> None:
        self._db, self._model, self._prompts = db, model, prompts
        self._index, self._indexed_from, self._indexed_to = Index(), 0, 0
        self._searching = asyncio.Lock()

    async def match(self, watch: Loop, reports: Sequence[Report]) -> None:
        async with self._searching:
            hits = await self._search(reports)
        candidates = await self._db.transact(partial(choose_candidates, reports=reports, hits=hits))
        link = partial(_link, reports=reports)
        if not candidates:
            await self._db.transact(partial(link, repeats={}))
            return
        clerk = Clerk.of(self._model, self._prompts, Account.of_loop(self._db.transact, watch))

        def keep(answer: Repeats) -> Work[None]:
            return partial(link, repeats=_offered(answer, candidates))

        try:
            await clerk.ask("find-duplicates", _question(reports, candidates), Repeats, keep, max_tokens=3000)
        except Unavailable:
            raise
        except Exception as error:
            log.warning("duplicates are not confirmed: %s", error, exc_info=not isinstance(error, LoopbotError))
            alone = len(reports) == 1
            await self._db.transact(
                partial(link, repeats=_verbatim(reports[0], candidates)) if alone else partial(_part, reports=reports)
            )

    async def _search(self, reports: Sequence[Report]) -> dict[int, list[int]]:
        """The index takes in what any worker listed, up to each report's own turn."""
        last = reports[-1].listed or 0
        if last - self._indexed_from > 2 * REMEMBERED:
            self._index, self._indexed_from, self._indexed_to = Index(), last - REMEMBERED, last - REMEMBERED
        hits: dict[int, list[int]] = {}
        waiting = list(reports)

        def search_before(turn: int) -> None:
            while waiting and (waiting[0].listed or 0) <= turn:
                report = waiting.pop(0)
                hits[report.id] = self._index.search(report.title, searched_text(report), HITS)

        def take_in(page: Sequence[Report]) -> None:
            for row in page:
                search_before(row.listed or 0)
                self._index.add(row.id, row.title, searched_text(row))
                self._indexed_to = row.listed or 0

        while page := await self._db.transact(partial(_listed, after=self._indexed_to, until=last)):
            await asyncio.to_thread(take_in, page)
            if len(page) < PAGE:
                break
        if waiting:
            await asyncio.to_thread(search_before, last)
        return hits


def _question(reports: Sequence[Report], candidates: Candidates) -> str:
    shown = {report.id: report for report in reports if report.id in candidates}
    shown |= {earlier.id: earlier for offered in candidates.values() for earlier in offered}
    texts = [
        f"{number}:\n" + tagged("report", f"{report.title}\n{clip(wording(report), LONGEST)}")
        for number, report in sorted(shown.items())
    ]
    asked = [f"{new}: {', '.join(str(earlier.id) for earlier in offered)}" for new, offered in candidates.items()]
    return "\n".join([*texts, *asked])


def _listed(session: Session, after: int, until: int) -> Sequence[Report]:
    turn = col(Report.listed)
    return session.exec(select(Report).where(turn > after, turn <= until).order_by(turn).limit(PAGE)).all()


def _offered(answer: Repeats, candidates: Candidates) -> dict[int, int]:
    """The model can only choose among what it was offered."""
    allowed = {(new, earlier.id) for new, offered in candidates.items() for earlier in offered}
    return {pair.report: pair.repeats for pair in answer.duplicates if (pair.report, pair.repeats) in allowed}


def _verbatim(report: Report, candidates: Candidates) -> dict[int, int]:
    """With no answer from the model, only the very same words count."""
    same = [earlier.id for earlier in candidates[report.id] if searched_text(earlier) == searched_text(report)]
    return {report.id: same[0]} if same else {}


def _part(session: Session, reports: Sequence[Report]) -> None:
    batch = update(Report).where(col(Report.id).in_([report.id for report in reports]))
    session.exec(batch.values(attempts=BATCH_ATTEMPTS, not_before=0))


def _link(session: Session, reports: Sequence[Report], repeats: Mapping[int, int]) -> None:
    turns = {report.id: report.listed for report in reports}
    current = [
        row for row in reports_by_id(session, list(turns)) if (row.state, row.listed) == (State.NEW, turns[row.id])
    ]
    for report in current:
        if report.id not in repeats:
            continue
        first = first_of(session, session.get_one(Report, repeats[report.id]))
        if first.id != report.id and first.state not in NO_HOME:
            report.duplicate_of, report.urgent = first.id, first.urgent
            session.exec(update(Report).where(col(Report.duplicate_of) == report.id).values(duplicate_of=first.id))
    to_admission(session, current)
