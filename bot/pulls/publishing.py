"""Pushes the commit that was examined, and opens its draft pull request."""

from functools import partial

from sqlmodel import Session, col, update

from bot.config import Repo
from bot.errors import LoopbotError
from bot.github.pulls import get_pull, open_pull, remove_label
from bot.model.spending import spent_by_run
from bot.parts import Parts
from bot.pulls.description import Commit, Description
from bot.routines.lifecycle import LOOPS
from bot.runs.receipt import receipt
from bot.runs.spec import Outcome, RunSpec
from bot.skills.names import ANSWER_REVIEW, FIX_CI
from bot.store.database import ring
from bot.store.tables import Pull, Run
from bot.threads.branches import head_of, pull_of, runs_on
from bot.workspace.mirror import Mirror

NEEDS_REVIEW = "needs review"
SETTLED = ("merged", "closed")


class BranchMoved(LoopbotError):
    """The commit would no longer sit on the branch's tip."""


def worth_publishing(outcome: Outcome, ending: str | None) -> bool:
    """Accepted work, or a goal that ran out while its number was better than at the start."""
    best, before = outcome.finding, outcome.before
    if outcome.accepted or not (best and before and best.head) or ending not in ("capped", "stalled"):
        return outcome.accepted
    vetoed = outcome.review is not None and outcome.review.verdict != "met"
    return best.score is not None and before.score is not None and best.score > before.score and not vetoed


async def publish(parts: Parts, run: Run) -> Pull:
    """Safe to repeat."""
    spec, outcome = RunSpec.model_validate(run.spec), Outcome.model_validate(run.outcome)
    assert spec.repo and spec.branch and outcome.base and outcome.finding and run.patch
    repo = parts.config.repo(spec.repo)
    known = await parts.db.transact(partial(pull_of, repo=repo.name, branch=spec.branch))
    if known and (await refresh_pull(parts, known)).state in SETTLED:
        raise LoopbotError(f"Its pull request was {known.state} meanwhile.")
    mirror = await parts.benches.workspaces.mirror(repo)
    # Another worker may have made the commit, so it is made again from the patch, and must come out the same.
    head = await mirror.commit_patch(outcome.base, run.patch, spec.title)
    if head != outcome.finding.head:
        raise LoopbotError("The commit to push is not the one that was examined.")
    if known and spec.skill in (FIX_CI, ANSWER_REVIEW):
        tip = await mirror.resolve(f"refs/heads/{spec.branch}")
        if tip != outcome.base and not await mirror.contains(tip, head):
            raise BranchMoved("The branch moved while I worked, so I will look at it again as it now stands.")
    await mirror.push(head, spec.branch)

    earlier, thread = await parts.db.transact(partial(_commits_until, parts=parts, last=run))
    text = await _describe(mirror, earlier, thread)
    pull = Pull(repo=repo.name, branch=spec.branch, run_id=text.commits[0].run.id, head=head, state="pushed")
    if parts.github and (slug := parts.slug(repo)):
        opened = await open_pull(
            parts.github,
            slug,
            branch=spec.branch,
            base=spec.onto or mirror.branch,
            title=text.title,
            body=text.body,
            label=NEEDS_REVIEW if text.needs_review else None,
        )
        pull.number, pull.url, pull.state = opened.number, opened.url, opened.state
        if not text.needs_review and any(commit.run.ending != "done" for commit in earlier):
            await remove_label(parts.github, slug, opened.number, NEEDS_REVIEW)
    return pull


def keep_pull(session: Session, pull: Pull) -> None:
    """It stays with the run that opened it, whichever runs replace its commits."""
    if not (known := pull_of(session, pull.repo, pull.branch)):
        session.add(pull)
    elif not known.settled:
        known.sqlmodel_update(pull.model_dump(include={"head", "number", "url", "state"}))


async def refresh_pull(parts: Parts, pull: Pull) -> Pull:
    """An unchanged pull request costs a conditional request, which GitHub does not count."""
    repo: Repo | None = parts.config.repos.get(pull.repo)
    if parts.github and pull.number and repo and (slug := parts.slug(repo)):
        state = (await get_pull(parts.github, slug, pull.number)).state
        if state != pull.state:
            pull.state = state
            await parts.db.transact(partial(_note_state, pull=pull))
    return pull


def _note_state(session: Session, pull: Pull) -> None:
    """What follows from it is left to the follower, which is woken for that."""
    changed = update(Pull).where(col(Pull.id) == pull.id, col(Pull.state) != pull.state)
    session.exec(changed.values(state=pull.state, settled=None))
    ring(session, LOOPS)


def _commits_until(session: Session, parts: Parts, last: Run) -> tuple[list[Commit], str | None]:
    """Every commit that was offered for the branch, and the thread where it all began."""
    runs = runs_on(session, last.repo, last.spec["branch"])
    commits = [
        Commit(run, head, receipt(run, spent_by_run(session, run.id)))
        for run in runs
        if run.id <= last.id
        and worth_publishing(Outcome.model_validate(run.outcome), run.ending)
        and (head := head_of(run))
    ]
    origin = runs[0].spec["origin"]
    return commits, parts.slack.permalink(**origin) if origin else None


async def _describe(mirror: Mirror, offered: list[Commit], thread: str | None) -> Description:
    newest = {commit.head: commit for commit in offered}.values()
    commits = [commit for commit in newest if await mirror.contains(offered[-1].head, commit.head)]
    bottom = commits[0].run
    stricter = [
        commit
        for commit in offered
        if commit.run.id < bottom.id and commit.run.kind != "turn" and commit.run.spec.get("skill") != FIX_CI
    ]
    return Description(commits, stricter[-1] if stricter and bottom.kind == "turn" else None, thread)
