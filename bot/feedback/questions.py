"""Answers a question if the repository's documentation or an earlier thread does, and otherwise says nothing."""

import logging
import re
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial

from sqlmodel import Session, col, select

from bot.config import Repo
from bot.errors import LoopbotError, Unavailable
from bot.feedback import cards
from bot.feedback.arrival import batch_of
from bot.feedback.phrases import phrases_for
from bot.feedback.sources import Source, answer_questions, passages
from bot.feedback.watches import fixed_repo
from bot.parts import Parts
from bot.slack import content
from bot.slack.content import code, escape
from bot.slack.outbox import Place
from bot.store.database import Work
from bot.store.flags import note_down, recall
from bot.store.tables import Inbox, Loop, Report
from bot.text import clip
from bot.threads.places import aside
from bot.triage.reports import reports_by_id, wording

log = logging.getLogger(__name__)

DOCUMENTATION = re.compile(r"(?i)(?:(?:readme|faq)[^/]*|(?:docs?|documentation|help)/.*)\.(?:md|mdx|rst|txt)")
MOST_PAGES = 200
MOST_PASSAGES = 1500
MOST_THREADS = 500


async def after_questions(parts: Parts, item: Inbox) -> Work[None] | None:
    watch, reports = await parts.db.transact(partial(batch_of, item=item))
    if not (questions := [report for report in reports if _unanswered(report)]):
        return None
    sources = await _sources(parts, watch, questions)
    try:
        found = await answer_questions(parts.clerk(watch), [*map(wording, questions)], sources)
    except Unavailable:
        raise
    except LoopbotError as error:
        log.warning("questions get no answer: %s", error)
        return None
    if not found:
        return None
    words = {questions[n].id: await _words(parts, questions[n], *answer) for n, answer in found.items()}
    among_members = not (await parts.directory.channel(watch.channel)).shared
    among_members = among_members and not await parts.directory.has_guests(watch.channel)
    askers = {questions[n].reporter for n in found} if among_members else set()
    members = {asker for asker in askers if await parts.gatekeeper.allowed(asker, "stop")}
    approver = Place(await aside(parts, watch.channel, watch.spec["report_to"], watch.owner))

    def reply(session: Session) -> None:
        for report in filter(_unanswered, reports_by_id(session, list(words))):
            text, key = words[report.id], cards.answer_key(report)
            if report.reporter in members:
                cards.say(session, report, content.card(text), key)
            else:
                cards.say(session, report, cards.offer(parts, report, text), key, approver)

    return reply


def _unanswered(report: Report) -> bool:
    return report.kind == "question" and not report.answer


async def _words(parts: Parts, report: Report, answer: str, source: Source) -> str:
    phrases = await phrases_for(parts, report)
    where = content.link(source.where, "") if "://" in source.where else code(source.where)
    return f"{escape(clip(answer.strip(), 1500))}\n{escape(phrases.source)}: {where}"


async def _sources(parts: Parts, watch: Loop, questions: Sequence[Report]) -> list[Source]:
    """Only this channel's threads, so that nothing said elsewhere comes out here."""
    answered = select(Report).where(Report.channel == watch.channel, Report.answer != "")
    answered = answered.order_by(col(Report.ts).desc()).limit(MOST_THREADS)
    sources = [
        Source(clip(row.text, 300), row.answer, parts.slack.permalink(row.channel, row.ts))
        for row in await parts.db.transact(lambda session: session.exec(answered).all())
    ]
    names = {fixed_repo(parts.config, watch) or question.repo for question in questions}
    for repo in (repo for name, repo in parts.config.repos.items() if name in names):
        try:
            sources += await _documentation(parts, repo)
        except LoopbotError as error:
            log.warning("the documentation of %s cannot be read: %s", repo.name, error)
    return sources


async def _documentation(parts: Parts, repo: Repo) -> list[Source]:
    """Read once for each commit."""
    mirror = await parts.benches.workspaces.mirror(repo)
    key, commit = f"documentation/{repo.name}", await mirror.resolve()
    kept = await parts.db.transact(partial(recall, key=key))
    if kept and kept["commit"] == commit:
        return [Source(*passage) for passage in kept["passages"]]
    found: list[Source] = []
    pages = sorted(filter(DOCUMENTATION.fullmatch, await mirror.files(commit)), key=lambda path: path.count("/"))
    for path in pages[:MOST_PAGES]:
        page = await mirror.read(commit, path) or b""
        found += passages(path, page[:200_000].decode(errors="replace").replace("\0", ""))
    found = found[:MOST_PASSAGES]
    value = {"commit": commit, "passages": [astuple(passage) for passage in found]}
    await parts.db.transact(partial(note_down, key=key, value=value))
    return found
