"""Reports go in while workers are killed and services fail; then the books are checked from outside."""

import asyncio
import random
import re
import signal
import time
from collections import Counter

from bot.playground import model, story
from bot.playground.cast import role_of
from bot.playground.model import HttpError, bash, say, together
from bot.playground.slack import visible_text
from bot.store.tables import Entry, Inbox, Outbox, Report, Run, Spend
from tests.bills import billed_usd

FIX = f"cat > tests/test_rows.py <<'END'\n{story.EXPORT_TEST}END\nsed -i 's/ - 1//' shop/export.py && echo APPLIED"
ROOMY = {"open_pull_requests": 10_000, "fixes_per_reporter": 10_000, "runs_at_once": 4}
ROOMY |= dict.fromkeys(("day_usd", "loop_usd", "person_usd"), 10_000) | {"run_usd": 5}
MODEL_FAULTS = (model.overloaded(), model.rate_limited(1), HttpError(500), model.EarlyClose(), model.Drop())


class Chaos:
    def __init__(self, fleet, seed, *, faults):
        self.fleet, self.world, self.slack = fleet, fleet.world, fleet.world.slack
        self.random, self.faults = random.Random(seed), faults
        self.kinds, self.replies, self.kills = {}, {}, 0
        self.world.config["caps"] = ROOMY
        self.world.cast.label = lambda text: {"kind": text.split()[0], "title": text}
        self.world.cast.agent = self._agent
        self.world.model.script = self._model
        if faults:
            self.slack.page_size = 15

    async def play(self, *, reports, bugs, kills, workers=1, gap=3.0):
        """`gap` is the longest that a worker lives between kills, once it is up."""
        await self.fleet.start_and_wait(*range(workers))
        await self.slack.command(self.world.channel, self.world.member, "/loopbot", "watch")
        await self.world.posted(self.world.channel, "Watching")
        kinds = ["bug"] * bugs + ["feature"] * (reports - bugs)
        self.random.shuffle(kinds)
        for turn in range(kills):
            for kind in kinds[turn::kills]:
                await self._report(kind)
            await self._disturb()
            await asyncio.sleep(self.random.uniform(0, gap))
            victim = self.random.randrange(workers)
            await self.fleet.signal(victim, signal.SIGKILL)
            self.kills += 1
            await self.fleet.start_and_wait(victim)
        await self._until_quiet(60 + 10 * bugs)

    async def wind_down(self):
        """Stop every worker as an operator would. Returns how long the slowest took, and their exit statuses."""
        began = time.monotonic()
        statuses = await asyncio.gather(
            *(self.fleet.signal(number, signal.SIGTERM) for number in list(self.fleet.workers))
        )
        return time.monotonic() - began, statuses

    async def audit(self):
        """Each kind of fault, with where it was found. All must be empty."""
        channel, github = self.world.channel, self.world.github
        bugs = [ts for ts, kind in self.kinds.items() if kind == "bug"]
        threads = {ts: [visible_text(reply) for reply in self.slack.bot_replies(channel, ts)] for ts in self.kinds}
        fixed = {ts: sum("Fixed, with proof" in text for text in threads[ts]) for ts in bugs}
        pulls = {ts: sum(f"/p{ts.replace('.', '')}" in pull.body for pull in github.pulls) for ts in bugs}
        tops = Counter(
            visible_text(post) for post in self.slack.messages(channel) if post.get("user") == self.slack.bot_user
        )
        return {
            "reports lost": [
                ts for ts in self.kinds if not self.slack.reactions(channel, ts) or 0 in (fixed.get(ts), pulls.get(ts))
            ],
            "replies doubled": [texts for ts, texts in threads.items() if len(texts) > (2 if ts in fixed else 0)],
            "posts doubled": [text for text, count in tops.items() if count > 1],
            "pull requests doubled": [ts for ts in bugs if pulls[ts] > 1],
            "recorded calls repeated": await self._repeats(),
            "bills past the ledger": await self._unaccounted(),
            "orphans": self.fleet.leftovers(),
        }

    async def _report(self, kind):
        text = f"{kind} {len(self.kinds)}"
        # Each from another person, so that none reads as the rest of the one before.
        reporter = self.slack.add_user(f"reporter{len(self.kinds)}")
        self.slack.channels[self.world.channel].members.append(reporter)
        self.kinds[await self.world.say(text, reporter)] = kind

    async def _disturb(self):
        if not self.faults:
            return
        slack, github, pick = self.slack, self.world.github, self.random.choice
        pick(
            [
                lambda: slack.fail(
                    pick(["chat.postMessage", "chat.update", "reactions.add", "conversations.history"]), status=429
                ),
                lambda: slack.fail("chat.postMessage", status=502, after_effect=True),
                lambda: slack.fail("chat.postMessage", drop=True, after_effect=True),
                lambda: slack.fail("chat.postMessage", error="internal_error"),
                lambda: github.fail("POST", "/pulls", after_effect=True),
                lambda: github.fail("POST", "/pulls", status=422, message="Validation Failed", after_effect=True),
                lambda: github.fail(pick(["GET", "POST"]), "/pulls", retry_after=1),
            ]
        )()

    def _model(self, request):
        if self.faults and self.random.random() < 0.1:
            return self.random.choice(MODEL_FAULTS)
        if role_of(request) not in ("agent", "triage", "evaluator") or (request.schema and role_of(request) == "agent"):
            return HttpError(400, "invalid_request_error", "The script has no lines for this.")
        return self.world.cast(request)

    def _agent(self, request):
        """Each reply bears a mark, by which the journal shows whether it was recorded."""
        mark = f"mark-{len(self.replies)}."
        self.replies[mark] = request
        done = "APPLIED" in request.last_text and "were lost" not in request.last_text
        delay = self.random.uniform(0, 0.3)
        return say(f"Fixed. {mark}", delay=delay) if done else together(say(mark), bash(FIX), delay=delay)

    async def _repeats(self):
        entries = await self.fleet.rows(Entry, Entry.kind == "replied")
        recorded = {mark for entry in entries for mark in re.findall(r"mark-\d+\.", entry.data)}
        settled, repeats = set(), []
        for mark, request in self.replies.items():
            step = (re.search(r"bug \d+", request.first_text)[0], request.model, request.step)
            if step in settled:
                repeats.append(step)
            if mark in recorded:
                settled.add(step)
        reacted = {}
        for call in self.slack.calls_to("reactions.add"):
            reacted.setdefault(call.args["timestamp"], call.at)
        for number, (ts, kind) in enumerate(self.kinds.items()):
            asked = [
                request
                for request in self.world.asked("triage")
                if f"<message>\n{kind} {number}\n" in request.first_text
            ]
            repeats += [f"triage of {ts}" for request in asked if request.arrived > reacted.get(ts, request.arrived)]
        return repeats

    async def _unaccounted(self):
        counted = sum(spend.amount for spend in await self.fleet.rows(Spend)) / 1e6
        return [(billed_usd(self.world.model), counted)] * (billed_usd(self.world.model) > counted)

    async def _until_quiet(self, seconds):
        self.faults = False
        async with asyncio.timeout(seconds):
            while True:
                busy = [
                    *await self.fleet.rows(Report, Report.state.in_(("new", "triaged", "waiting", "fixing"))),
                    *await self.fleet.rows(Inbox, Inbox.state.in_(("new", "taken"))),
                    *await self.fleet.rows(Run, (Run.state != "ended") | Run.card_stale),
                    *await self.fleet.rows(Outbox, Outbox.state == "new"),
                ]
                if not busy and len(await self.fleet.rows(Report)) >= len(self.kinds):
                    return
                await asyncio.sleep(0.5)
