"""The card with which /loop and /schedule answer."""

import math
from itertools import islice, takewhile

from bot.commands.out_of_reach import out_of_reach
from bot.config import Caps, Config
from bot.loops.kinds import KINDS
from bot.money import dollars, micro
from bot.schedule import Schedule, describe, upcoming
from bot.schedule.times import local
from bot.skills.names import TRIAGE, UPGRADE, UPKEEP
from bot.slack import content
from bot.slack.content import Content, code, escape
from bot.store.tables import Loop
from bot.text import headline
from bot.threads.buttons import loop_buttons
from bot.timed.spec import TimedSpec
from bot.values import DAY

CHORES = {
    UPGRADE: "A script looks for newer versions and installs each. Tests that break go to a model, with no network.",
    TRIAGE: "I sort and label new issues, and try to fix clear bugs. An outsider's issue waits for a member's click.",
    UPKEEP: "When the branch has moved, a model looks for what the new commits left behind. Until then I do nothing.",
}


def loop_card(config: Config, loop: Loop, owner: str, *, moved: bool) -> Content:
    schedule = Schedule.model_validate(loop.schedule)
    heading = f"L{loop.id} runs {escape(describe(schedule))}"
    times = " · ".join(local(moment, schedule.zone) for moment in islice(upcoming(schedule, loop.created), 3))
    lines = [f":repeat: *{heading}*, for {escape(owner)}"]
    if loop.kind == "pull":
        ends = ["when the pull request is merged or closed"]
        lines.append(KINDS["pull"].describe(loop))
        most = min(config.caps.loop_usd, config.caps.day_usd)
        cost = f"nothing while nothing changes, and {dollars(micro(most))} a day at most."
    else:
        spec = TimedSpec.model_validate(loop.spec)
        ends, cost = _ends(spec, schedule), _cost(config.caps, spec, schedule, loop.created)
        lines += _work(spec) + [f":warning: {warning}" for warning in out_of_reach(spec, config.sources)]
    if schedule.paced:
        lines.append("*Next:* in a minute, then after 1 to 60 minutes, depending on what it finds.")
    else:
        lines.append(f"*Next:* {times} ({escape(schedule.zone)})")
    if loop.spec.get("expires"):
        ends.append("after 7 days unless you renew it")
    lines.append(f"*Stops:* {', '.join(ends)}{', or ' * bool(ends)}when a member stops it.")
    if schedule.once is None:
        lines[-1] += " It pauses if it fails the same way three times running."
    lines.append(f"*Cost:* {cost}")
    if moved:
        lines.append("I cannot speak freely in this conversation, so it reports in our direct messages.")
    return content.card("\n".join(lines), *loop_buttons(loop.id), heading=heading)


def _work(spec: TimedSpec) -> list[str]:
    lines = [f"*Task:* {escape(headline(spec.text, 500))}"] if spec.text else []
    if spec.script:
        lines.append(f"*Runs:* {_shown(spec.script)}, and posts its output when that changes.")
    if spec.condition:
        lines.append(f"*Only if:* {_shown(spec.condition)} exits with 0.")
    if spec.chore:
        return [*lines, f"*Skill:* {code(spec.chore)} on {code(spec.repo or '')}. {CHORES[spec.chore]}"]
    sees = [f"the repository {code(spec.repo)}"] if spec.repo else []
    sees += [f"the source {code(spec.source)}"] if spec.source else []
    return [*lines, f"*Sees:* {' and '.join(sees) or 'no repository and no source'}. It has no network."]


def _ends(spec: TimedSpec, schedule: Schedule) -> list[str]:
    if spec.until_check:
        return [f"when {_shown(spec.until_check)} exits with 0"]
    if spec.until_time:
        return [f"on {local(spec.until_time, schedule.zone)}"]
    if spec.until_words:
        return [f"when the evaluator finds that “{escape(headline(spec.until_words, 300))}”"]
    return ["after that one time"] if schedule.once else []


def _cost(caps: Caps, spec: TimedSpec, schedule: Schedule, now: float) -> str:
    if spec.script and not spec.until_words:
        return "$0.00 a day. It calls no model."
    most = min(caps.loop_usd, caps.person_usd, caps.day_usd)
    # The evaluator and triage are paid outside any run's cap.
    if not (spec.until_words or schedule.paced or spec.chore == TRIAGE):
        most = min(most, _ticks_a_day(schedule, now) * caps.run_usd)
    return f"{dollars(micro(most))} a day at most."


def _ticks_a_day(schedule: Schedule, now: float) -> int:
    if schedule.every:
        return math.ceil(DAY / schedule.every)
    if not schedule.cron:
        return 1
    every_day = Schedule(cron=" ".join([*schedule.cron.split()[:2], "* * *"]))
    return sum(1 for _ in takewhile(lambda moment: moment <= now + DAY, upcoming(every_day, now)))


def _shown(command: str) -> str:
    return code(headline(" ".join(command.split()), 500))
