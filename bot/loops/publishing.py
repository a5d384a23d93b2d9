"""Pushes the commit that was examined, and opens its draft pull request."""

from functools import partial

from sqlmodel import Session, select

from bot.config import Repo
from bot.errors import LoopbotError
from bot.github.pulls import get_pull, open_pull
from bot.github.text import defuse, inline
from bot.loops.parts import Parts
from bot.runs.receipt import Line
from bot.runs.spec import Outcome, RunSpec
from bot.store.tables import Pull, Run

NEEDS_REVIEW = "needs review"
LIMIT = "Patched code runs inside the test process, so please review this like any other change."


def worth_publishing(outcome: Outcome, ending: str | None) -> bool:
    """Accepted work, or a goal that ran out while its number was better than at the start."""
    best, before = outcome.finding, outcome.before
    if outcome.accepted or not (best and before and best.head) or ending not in ("capped", "stalled"):
        return outcome.accepted
    vetoed = outcome.review is not None and outcome.review.verdict != "met"
    return best.score is not None and before.score is not None and best.score > before.score and not vetoed


async def publish(parts: Parts, run: Run, lines: list[Line]) -> Pull:
    """Safe to repeat."""
    spec, outcome = RunSpec.model_validate(run.spec), Outcome.model_validate(run.outcome)
    assert spec.repo and spec.branch and outcome.base and outcome.finding and run.patch
    repo = parts.config.repo(spec.repo)
    mirror = await parts.benches.workspaces.mirror(repo)
    # Another worker may have made the commit, so it is made again from the patch, and must come out the same.
    head = await mirror.commit_patch(outcome.base, run.patch, spec.title)
    if head != outcome.finding.head:
        raise LoopbotError("The commit to push is not the one that was examined.")
    await mirror.push(head, spec.branch)
    pull = Pull(repo=repo.name, branch=spec.branch, run_id=run.id, head=head, state="pushed")
    if parts.github and (slug := parts.slug(repo)):
        opened = await open_pull(
            parts.github,
            slug,
            branch=spec.branch,
            base=spec.onto or await mirror.branch(),
            title=spec.title if run.ending == "done" else f"Needs review: {spec.title.removeprefix('Fix: ')}",
            body=_body(parts, run, spec, outcome, lines),
            label=None if run.ending == "done" else NEEDS_REVIEW,
        )
        pull.number, pull.url, pull.state = opened.number, opened.url, opened.state
    return pull


def pull_of(session: Session, repo: str | None, branch: str | None) -> Pull | None:
    return session.exec(select(Pull).where(Pull.repo == repo, Pull.branch == branch)).first()


def keep_pull(session: Session, pull: Pull) -> None:
    if known := pull_of(session, pull.repo, pull.branch):
        known.sqlmodel_update(pull.model_dump(exclude={"id", "created", "memory"}))
    else:
        session.add(pull)


async def refresh_pull(parts: Parts, pull: Pull) -> Pull:
    """An unchanged pull request costs a conditional request, which GitHub does not count."""
    repo: Repo | None = parts.config.repos.get(pull.repo)
    if parts.github and pull.number and repo and (slug := parts.slug(repo)):
        state = (await get_pull(parts.github, slug, pull.number)).state
        if state != pull.state:
            pull.state = state
            await parts.db.transact(partial(keep_pull, pull=pull))
    return pull


def _body(parts: Parts, run: Run, spec: RunSpec, outcome: Outcome, lines: list[Line]) -> str:
    verdict = {"fix": "Proven fix", "goal": "Goal reached", "turn": "Checks pass"}[spec.kind]
    paragraphs = [
        f"**{verdict if run.ending == 'done' else 'Needs review'}.** {defuse(run.reason)}",
        defuse(outcome.summary),
    ]
    items = (
        f"- **{line.label}:** {defuse(' '.join(line.text.split()))} {', '.join(map(inline, line.code))}"
        for line in lines
    )
    paragraphs += ["### Receipt", "\n".join(item.rstrip() for item in items)]
    if spec.origin:
        paragraphs.append(f"From [this Slack thread]({parts.slack.permalink(**spec.origin.model_dump())}).")
    return "\n\n".join(filter(None, [*paragraphs, f"Opened by Loopbot. {LIMIT}"]))
