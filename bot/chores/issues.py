"""A tick of triage-issues: the small model sorts what is new, and the clear bugs of writers become child runs."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel
from sqlmodel import Session

from bot.errors import LoopbotError
from bot.github.client import GitHub
from bot.github.issues import Issue, add_label, issue_if_open, open_issues
from bot.github.remarks import can_write
from bot.model.failures import BadAnswer, RequestRejected
from bot.parts import Parts
from bot.room import room_for_work
from bot.runs.briefs import Order
from bot.skills.names import TRIAGE
from bot.slack import content
from bot.slack.content import Button, escape
from bot.slack.outbox import post
from bot.store.database import Work
from bot.store.inbox import notify
from bot.store.tables import Loop
from bot.text import clip, counted, headline
from bot.threads.branches import branch_for, runs_on
from bot.timed.closing import Closing, Step
from bot.timed.spec import remember, words_mark
from bot.triage.labels import Label, triage

AT_A_TICK = 20  # also how far the first tick looks back
AT_A_CALL = 10
LONGEST_REPORT = 16_000
LABELS = {"bug": "bug", "feature": "enhancement", "question": "question"}  # those that a new repository has


class Seen(BaseModel):
    newest: int | None = None  # the number up to which issues have been told of
    labels: dict[int, Label] = {}  # paid for, and not yet told of
    to_fix: list[int] = []


@dataclass(frozen=True)
class Sorted:
    issue: Issue
    label: Label | None
    by_a_writer: bool

    @property
    def private(self) -> bool:
        return bool(self.label and self.label.urgent)

    @property
    def fixable(self) -> bool:
        label = self.label
        return bool(label and label.kind == "bug" and label.clear and not (label.large or label.urgent))


def on_github(parts: Parts, repo: str) -> tuple[GitHub, str]:
    if not (parts.github and (slug := parts.slug(parts.config.repo(repo)))):
        raise LoopbotError(f"{TRIAGE} needs {repo} to be on GitHub, and GITHUB_TOKEN to be set.")
    return parts.github, slug


def order_for(issue: Issue) -> Order:
    title = headline(f"Fix issue {issue.number}: {issue.title}")
    branch = branch_for(f"Fix issue {issue.number}", issue.url)
    return Order(title=title, task=clip(issue.text, LONGEST_REPORT), kind="fix", skill=TRIAGE, branch=branch)


def mark_of(issue: Issue) -> str:
    return words_mark(issue.text)


async def look_for_issues(parts: Parts, loop: Loop, repo: str) -> Step:
    github, slug = on_github(parts, repo)
    seen = _seen_by(loop)
    if seen.newest is None:
        new = await open_issues(github, slug, after=0, most=AT_A_TICK)
    else:
        new = (await open_issues(github, slug, after=seen.newest))[:AT_A_TICK]
    labels = await _label(parts, loop, new)
    writers = {author for author in {issue.author for issue in new} if await can_write(github, slug, author)}
    found = [Sorted(issue, labels.get(issue.number), issue.author in writers) for issue in new]
    for one in found:
        if one.label and one.label.kind in LABELS and not (one.private or one.issue.labelled):
            await add_label(github, slug, one.issue.number, LABELS[one.label.kind])
    waiting = [issue for number in seen.to_fix if (issue := await issue_if_open(github, slug, number))]
    waiting += [one.issue for one in found if one.fixable and one.by_a_writer]

    def conclude(closing: Closing) -> None:
        session, config = closing.session, parts.config
        # An issue stays listed until its run exists, so a pilot that falls short loses none of the others.
        untried = [issue for issue in waiting if not runs_on(session, repo, order_for(issue).branch)]
        newest = max([seen.newest or 0, *(issue.number for issue in new)])
        remember(closing.loop, issues=Seen(newest=newest, to_fix=[issue.number for issue in untried]).model_dump())
        _tell(closing, repo, found, config.access.responder(loop.owner))
        if chosen := untried[: min(room_for_work(session, config, repo), config.caps.children)]:
            closing.dispatch(config, f"Fix bugs from the issues of {repo}", [*map(order_for, chosen)])
        elif found:
            closing.found(f"sorted {counted(len(found), 'issue')}")
        else:
            closing.found_nothing("no new issue")

    return conclude


def _seen_by(loop: Loop) -> Seen:
    return Seen.model_validate(loop.memory.get("issues") or {})


async def _label(parts: Parts, loop: Loop, issues: Sequence[Issue]) -> dict[int, Label]:
    """Each label commits with its payment. An issue that an answer leaves out is asked about once more, alone."""
    labels = _seen_by(loop).labels

    def store(session: Session) -> None:
        current = session.get_one(Loop, loop.id)
        remember(current, issues=_seen_by(current).model_copy(update={"labels": labels}).model_dump(mode="json"))

    async def ask(batch: Sequence[Issue]) -> None:
        def keep(answer: Mapping[int, Label]) -> Work[None]:
            labels.update({batch[position].number: label for position, label in answer.items()})
            return store

        texts = [issue.text for issue in batch]
        with contextlib.suppress(BadAnswer, RequestRejected):  # or one issue could hold up all later ones
            await triage(parts.clerk(loop, personal=True), texts, [], keep)

    for size in (AT_A_CALL, 1):
        unknown = [issue for issue in issues if issue.number not in labels]
        for start in range(0, len(unknown), size):
            await ask(unknown[start : start + size])
    return labels


def _tell(closing: Closing, repo: str, found: Sequence[Sorted], responder: str) -> None:
    loop = closing.loop
    for one in (one for one in found if one.private):
        text = f"Issue {one.issue.number} of {repo} may be an outage or a security report, so I left it to you."
        notify(closing.session, f"issue/{one.issue.url}", f"{text} {one.issue.url}", person=responder)
    if not (public := [one for one in found if not one.private]):
        return
    heading = f"L{loop.id} sorted {counted(len(public), 'new issue')} of {escape(repo)}"
    choices = [
        Button(f"Fix #{issue.number}", f"attempt-{issue.number}", f"attempt L{loop.id} {issue.number} {mark_of(issue)}")
        for issue in (one.issue for one in public if one.fixable and not one.by_a_writer)
    ]
    card = content.card("\n".join([f"*{heading}*", *map(_line, public)]), *choices, heading=heading)
    post(closing.session, f"{closing.key}:issues", closing.place, card)


def _line(one: Sorted) -> str:
    issue, label = one.issue, one.label
    if not label:
        verdict = "I could not sort it"
    elif label.kind != "bug":
        verdict = label.kind
    elif one.fixable:
        plan = "I will try a fix" if one.by_a_writer else "its author has no write access, so a fix takes a click"
        verdict = f"bug, {label.severity}; {plan}"
    else:
        why = "too large for me" if label.large else f"worth asking: {escape(headline(label.question, 200))}"
        verdict = f"bug, {label.severity}; {why}"
    return f"• {content.link(issue.url, f'#{issue.number}')} {escape(headline(issue.title, 100))}: {verdict}"
