"""A tick of upgrade-dependencies: a script finds the versions, and each upgrade becomes a child run."""

from functools import partial

from sqlmodel import Session, col, select

from bot.errors import LoopbotError
from bot.parts import Parts
from bot.room import room_for_work
from bot.runs.briefs import Order
from bot.skills.names import UPGRADE
from bot.store.tables import Pull, Run
from bot.threads.branches import branch_for
from bot.timed.closing import Closing, Step
from bot.workspace.dependencies import Upgrade, read_projects
from bot.workspace.upgrades import find_upgrades, installed_versions

VERDICTS = ("done", "blocked", "stalled")  # endings that say something of the upgrade, and not only of the day
MOST_ATTEMPTS = 2


async def look_for_upgrades(parts: Parts, name: str) -> Step:
    repo, workspaces = parts.config.repo(name), parts.benches.workspaces
    if not await parts.db.transact(partial(room_for_work, config=parts.config, repo=name)):
        return Closing.found_no_room
    mirror = await workspaces.mirror(repo)
    commit = await mirror.resolve()
    projects = await read_projects(mirror, commit)
    if not (dependencies := [found for project in projects for found in project.dependencies()]):
        locks = ", ".join(project.path(lock) for project in projects for lock in project.foreign.values())
        raise LoopbotError(
            f"I found no version in {name} that I can upgrade. I know pins in requirements files and pyproject.toml, "
            "uv.lock, and package.json with npm." + f" I cannot rewrite {locks}." * bool(locks)
        )
    newer = await find_upgrades(workspaces, repo, mirror, commit, dependencies)
    if upgrades := await parts.db.transact(partial(_untried, repo=name, upgrades=newer)):
        # The tests can say nothing of a package that setup does not install.
        upgrades = list(await installed_versions(await workspaces.environment(repo, mirror, commit), commit, upgrades))

    def order(closing: Closing) -> None:
        room = min(room_for_work(closing.session, parts.config, name), parts.config.caps.children)
        if fresh := _untried(closing.session, name, upgrades)[:room]:
            closing.dispatch(parts.config, f"Upgrade the dependencies of {name}", [*map(partial(_order, parts), fresh)])
        else:
            closing.found_nothing("no new version to try")

    return order


def _untried(session: Session, repo: str, upgrades: list[Upgrade]) -> list[Upgrade]:
    """A package has one open pull request at a time, and a version whose pull request was closed gets no other."""
    upgrade = col(Run.spec)["upgrade"]
    earlier = session.exec(
        select(upgrade, Run.ending, Pull.state)
        .outerjoin(Pull, col(Pull.run_id) == Run.id)
        .where(Run.repo == repo, upgrade["name"].as_string().in_([wanted.name for wanted in upgrades]))
    ).all()

    def is_untried(wanted: Upgrade) -> bool:
        same = [row for row in earlier if (row[0]["name"], row[0]["folder"]) == (wanted.name, wanted.folder)]
        tries = [(ending, pull) for tried, ending, pull in same if tried["new"] == wanted.new]
        pending = any(pull == "open" or not ending for _, ending, pull in same)
        settled = any(pull or ending in VERDICTS for ending, pull in tries)
        return not (pending or settled or len(tries) >= MOST_ATTEMPTS)

    return list(filter(is_untried, upgrades))


def _order(parts: Parts, upgrade: Upgrade) -> Order:
    branch = branch_for(f"Upgrade {upgrade.name} to {upgrade.new}", upgrade.model_dump_json(exclude={"old"}))
    task = parts.prompts.note("upgrade", title=upgrade.title)
    return Order(title=upgrade.title[:200], task=task, skill=UPGRADE, branch=branch, upgrade=upgrade)
