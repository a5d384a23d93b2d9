"""What a run works with: its bench, its skills and its judge."""

import contextlib
import logging
from dataclasses import dataclass, replace
from functools import partial

from packaging.version import Version

from bot.config import Config
from bot.errors import LoopbotError, Unavailable
from bot.prompts import Prompts
from bot.runs.entries import Bumped
from bot.runs.journal import Journal
from bot.runs.queue import upgrade_on_branch
from bot.runs.spec import Goal
from bot.skills.guidance import house_rules
from bot.skills.library import Library, built_in, has_pages, names
from bot.skills.names import BROWSER, DISPATCH, TICK, UPKEEP
from bot.skills.sources import Commit
from bot.verify.bench import Bench
from bot.verify.benches import Benches
from bot.verify.checks.check import Check
from bot.verify.judges import CheckJudge, Judge, ProofJudge, TestsJudge
from bot.verify.part import PartJudge
from bot.verify.prover import Prover
from bot.verify.upgrade import UpgradeJudge, across_versions
from bot.workspace.dependencies import Upgrade
from bot.workspace.upgrades import bump, installed_versions

log = logging.getLogger(__name__)

MENDING_SECONDS = 3600
MAY_DISPATCH = (None, TICK, UPKEEP)  # the skills that lead a member's own request


@dataclass
class Outfitter:
    journal: Journal
    config: Config
    prompts: Prompts
    benches: Benches

    async def bench_and_judge(self, base: str | None) -> tuple[Bench | None, Judge]:
        spec = self.journal.spec
        bench, lack = await self._bench(base)
        upgrade = spec.upgrade or await self.journal.commit(partial(upgrade_on_branch, spec=spec))
        return await self._upgraded(bench, upgrade) if bench and upgrade else (bench, self._judge(bench, lack))

    async def skills(self, bench: Bench | None, *, has_patch: bool) -> tuple[Library, str]:
        """The skills on offer, and the repository's rules. A commit that a stranger may have written gives neither."""
        spec, library, rules = self.journal.spec, Library(), ""
        await library.add_folder(self.config.skills)
        if bench:
            commit = await Commit.of(bench.mirror, await bench.mirror.resolve() if spec.start else bench.base)
            await library.add_commit(commit)
            if self.benches.workspaces.chromium and (has_pages(commit) or names(spec.task, BROWSER)):
                await library.add_browser()
            rules = await house_rules(commit, self.prompts)
        library.skills.pop(DISPATCH, None)
        if bench and not has_patch and self._may_dispatch():
            library.skills[DISPATCH] = await built_in(DISPATCH)
        for path, fault in library.broken.items():
            log.warning("the skill %s is left out: %s", path, fault)
        return library, rules

    def _may_dispatch(self) -> bool:
        """Not a child, not a report's fix, not work on a pull request, and not in a terminal, where no loops run."""
        run, spec = self.journal.run, self.journal.spec
        led_by_a_member = spec.kind != "fix" and spec.skill in MAY_DISPATCH and not (spec.start or run.report_id)
        return bool(led_by_a_member and run.channel and not spec.is_part and self.config.caps.children > 1)

    async def _bench(self, base: str | None) -> tuple[Bench | None, str]:
        """The bench, and a note for the agent on what it lacks."""
        spec, began = self.journal.spec, self.journal.state.began
        if not spec.repo or (began and not began.base):
            return None, self.prompts.note("no_checkout", why="No repository is set for this channel.")
        await self.journal.flush("Preparing the repository")
        repo = self.config.repo(spec.repo)
        open_bench = partial(self.benches.open, base=base or spec.start, trusted=spec.start is None)
        try:
            return await open_bench(repo), ""
        except LoopbotError as error:
            trouble = error
        if spec.kind == "turn":  # a question can be answered with less
            with contextlib.suppress(LoopbotError):
                bare = repo.model_copy(update={"setup": "true", "services": []})
                return await open_bench(bare), self.prompts.note("no_setup")
            if not began:
                return None, self.prompts.note("no_checkout", why=f"Tell the person why: {trouble}")
        if isinstance(trouble, Unavailable):
            raise trouble
        raise Unavailable(str(trouble), retry_after=MENDING_SECONDS, needs_operator=True)

    async def _upgraded(self, bench: Bench, upgrade: Upgrade) -> tuple[Bench, Judge]:
        """What is installed is the configured branch with the script's patch, whatever the run has changed since."""
        journal, spec, workspaces = self.journal, self.journal.spec, self.benches.workspaces
        await journal.flush("Installing the new version")
        trusted = await bench.mirror.resolve() if spec.start else bench.base
        if not (bumped := journal.state.bumped) or not (spec.start or bumped.base == trusted):
            bumped = Bumped(base=trusted, patch=await bump(workspaces, bench.repo, bench.mirror, trusted, upgrade))
            journal.add(bumped)
        commit = await bench.mirror.commit_patch(bumped.base, bumped.patch, spec.title)
        try:
            new = await workspaces.environment(bench.repo, bench.mirror, commit, bumped=True)
        except Unavailable:
            raise
        except LoopbotError as error:
            raise LoopbotError(f"{upgrade.name} {upgrade.new} cannot be installed.\n{error}") from None
        version = (await installed_versions(new, commit, [upgrade])).get(upgrade)
        if not version or Version(version) < Version(upgrade.new):
            raise LoopbotError(
                f"After the change, `setup` still gives {upgrade.name} {version or 'no version'}, so the tests would "
                f"say nothing of {upgrade.new}. It must install from the repository's own files."
            )
        upgraded = replace(bench, environment=new)
        if spec.upgrade:
            commit = await bench.mirror.commit_patch(bench.base, bumped.patch, spec.title)
            return upgraded, UpgradeJudge(across_versions(bench, new), commit)
        return upgraded, self._judge(upgraded if spec.start else across_versions(bench, new), "")

    def _judge(self, bench: Bench | None, lack: str) -> Judge:
        spec = self.journal.spec
        if bench and spec.kind == "fix":
            return ProofJudge(Prover(bench))
        if bench and (goal := spec.goal):
            check = self._check(bench, goal)
            judge: Judge = CheckJudge(
                check, bench.base, goal.command, goal.target, goal.at_most is not None, self.prompts
            )
        else:
            is_goal = spec.kind == "goal"
            note = self.prompts.note("no_check") if is_goal else lack
            judge = TestsJudge(Prover(bench) if bench else None, note, is_goal)
        if not (bench and spec.is_part):
            return judge
        tests = TestsJudge(Prover(bench), "", wants_review=False) if spec.goal else None
        return PartJudge(judge, tests, self._check(bench, spec.whole) if spec.whole else None)

    def _check(self, bench: Bench, goal: Goal) -> Check:
        bounds = {"at_least": goal.at_least, "at_most": goal.at_most}
        return Check(bench, goal.command, allow=goal.allow, seconds=self.config.sandbox.command_seconds, **bounds)
