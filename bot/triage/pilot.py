"""What a watch would have done with a sample of a channel, and what a month of it would cost."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import get_args

from sqlmodel import Session, col, func, select

from bot.config import Caps, Config
from bot.model.accounts import Account
from bot.model.clerk import Clerk
from bot.model.client import Model
from bot.money import dollars, micro
from bot.prompts import Prompts
from bot.slack.messages import Message
from bot.store.tables import Run, Spend
from bot.text import counted, headline
from bot.triage.labels import Label
from bot.triage.sampling import Labelled, Labeller, Sample
from bot.triage.states import Kind

MONTH = 30
RECENT_FIXES = 50
ACTIONS = {
    "fix": "try to fix it",
    "approve": "ask a member before trying",
    "clarify": "ask the reporter a question",
    "escalate": "tell a person privately",
    "count": "count it for the digest",
    "leave": "start no work",
    "unread": "ask a person to read it, since triage gave no answer",
}
LEAD_TO_A_FIX = ("fix", "approve", "clarify")


@dataclass(frozen=True)
class Decision:
    ts: str
    kind: str
    action: str
    title: str  # triage's, or else the message's first line
    severity: str | None = None
    fixes: int = 0


@dataclass(frozen=True)
class Projection:
    triage: int
    fixes: int
    total: int  # within the caps
    assumptions: list[str]


@dataclass(frozen=True)
class Pilot:
    sample: Sample
    days: int
    labelled: Labelled
    decisions: list[Decision]
    month: Projection

    @property
    def kinds(self) -> dict[str, int]:
        return dict.fromkeys(get_args(Kind), 0) | Counter(decision.kind for decision in self.decisions)

    def summary(self) -> list[str]:
        actions = Counter(decision.action for decision in self.decisions)
        lines = [
            f"{counted(self.sample.messages, 'message')} in {counted(self.days, 'day')}, without thread replies. "
            f"Triage of {len(self.decisions):,} cost {dollars(self.labelled.cost)}: "
            + ", ".join(f"{count:,} {kind}" for kind, count in self.kinds.items())
            + ".",
            *(f"For {actions[action]:,} I would {words}." for action, words in ACTIONS.items() if actions[action]),
        ]
        if self.labelled.trouble:
            lines.append(f"Some are unread, and left out of the projection. {self.labelled.trouble}")
        return [*lines, f"A month would cost about {dollars(self.month.total)}."]


async def try_out(
    sample: Sample, days: int, trusted: Container[str], account: Account, model: Model, config: Config, prompts: Prompts
) -> Pilot:
    """`trusted` are the people whose reports are fixed without asking."""
    repos = list(config.repos.values()) if len(config.repos) > 1 else []
    labeller = Labeller(Clerk.of(model, prompts, account), model.prices, repos)
    labelled = await labeller.label([message.text for message in sample.chosen])
    decisions = [
        decide(message, labelled.labels.get(place), not message.bot_id and message.user in trusted)
        for place, message in enumerate(sample.chosen)
    ]
    fixes, past = sum(decision.fixes for decision in decisions), await account.transact(past_fixes)
    month = project(sample.messages * MONTH / days, labelled, fixes, past, config.caps)
    if days < 7:
        month.assumptions.append(f"The rate comes from only {counted(days, 'day')}, so it may be far off.")
    return Pilot(sample, days, labelled, sorted(decisions, key=lambda decision: float(decision.ts)), month)


def decide(message: Message, label: Label | None, trusted: bool) -> Decision:
    if not label:
        return Decision(message.ts, "unread", "unread", headline(message.text))
    if label.urgent:
        action = "escalate"
    elif label.kind != "bug":
        action = "count" if label.kind == "feature" else "leave"
    elif not label.clear:
        action = "clarify"
    else:
        action = "fix" if trusted and not label.large else "approve"
    title, severity = headline(label.title or message.text), label.severity if label.kind == "bug" else None
    return Decision(message.ts, label.kind, action, title, severity, (1 + len(label.also)) * (action in LEAD_TO_A_FIX))


def past_fixes(session: Session) -> list[int]:
    """What this installation's latest fixes cost, failed ones too."""
    query = select(func.sum(Spend.amount)).where(Spend.run_id == Run.id, Run.kind == "fix", Run.state == "ended")
    return list(map(int, session.exec(query.group_by(col(Run.id)).order_by(col(Run.id).desc()).limit(RECENT_FIXES))))


def project(messages: float, labelled: Labelled, fixes: int, past: list[int], caps: Caps) -> Projection:
    """For a month with that many messages, from a sample that would start that many fixes."""
    read = max(len(labelled.labels), 1)
    # The sample goes in batches, but live messages mostly come one at a time, and each then pays for the instructions.
    per_message = round((labelled.cost + max(read - labelled.calls, 0) * labelled.prompt_cost) / read)
    run_cap, ceiling = micro(caps.run_usd), MONTH * micro(min(caps.loop_usd, caps.day_usd))
    per_fix = min(sum(past) // len(past), run_cap) if past else run_cap // 2
    source = (
        f"the mean of {counted(len(past), 'run')} here" if past else "a guess of half a run's cap, as none has run here"
    )
    tries = messages * fixes / read
    triage, fixing = round(messages * per_message), round(tries * per_fix)
    total = min(triage + min(fixing, round(ceiling * (1 - caps.triage_share))), ceiling)
    bound = f"The daily caps allow {dollars(ceiling)} a month at most"
    assumptions = [
        f"Triage, {dollars(triage)}: {messages:,.0f} messages in {MONTH} days at {dollars(per_message)} each, "
        "measured on the sample, with one call for each message.",
        f"Fixes, {dollars(fixing)}: {tries:,.0f} tries at {dollars(per_fix)} each, {source}. "
        f"The sample would start {fixes:,}.",
        "Every approval is given, every question answered, and no report is a duplicate.",
        "Each message was judged alone, without its pictures or the messages before it.",
        f"{bound}, so some work would wait." if total < triage + fixing else f"{bound}.",
    ]
    return Projection(triage, fixing, total, assumptions)
