"""A digest as one message that reads in under a minute."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.digests.account import SHORT_ENDINGS, Group, Merged, Tally
from bot.digests.notes import TOPICS
from bot.digests.summary import Summary
from bot.digests.wording import Wording
from bot.money import dollars
from bot.slack import content
from bot.slack.content import Content
from bot.text import counted, headline

MOST_WORDS = 230  # adults read about 240 a minute
MOST_CHARACTERS = 9000  # with the links; Slack refuses blocks somewhere past 12,000
LINES_A_SECTION = 5
TITLE = 70
HEADINGS = {"themes": "Themes", "decisions": "Decisions", "questions": "Open questions"}
KINDS = {"bug": "bug", "feature": "request", "question": "question", "other": "other message"}
_TOKEN = re.compile(r"<[^<>]*>")
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]*[^\W\u3040-\u9fff][^\s\u3040-\u9fff]*")


@dataclass
class Section:
    heading: str
    lines: list[str]
    total: int

    def __str__(self) -> str:
        more = f" (and {self.total - len(self.lines):,} more)" if self.total > len(self.lines) else ""
        return "\n".join([f"*{self.heading}*{more}", *(f"• {line}" for line in self.lines)])


@dataclass(frozen=True)
class Page:
    loop_id: int
    channels: Sequence[str]
    since: datetime
    summary: Summary
    tally: Tally
    wording: Wording
    guests: bool
    remarks: Sequence[str]  # on where it goes, and what its readers may not see

    def content(self) -> Content:
        title = f"Digest of {listed(self.channels)}"
        span = f"{counted(self.summary.messages, 'message')} since {self.since:%a %-d %b %H:%M %Z}"
        head, account = f":newspaper: *{title}*: {span}", self._account()
        foot = " ".join([*self.remarks, *self._gaps(), f"`/loopbot stop L{self.loop_id}` ends this digest."])
        sections = [section for section in self._sections() if section.lines]
        while sections and _too_long("\n".join([head, *map(str, sections), account, foot])):
            # Among equals the last section gives way first.
            longest = max(reversed(sections), key=lambda section: len(section.lines))
            if not longest.lines:
                break
            longest.lines.pop()
        texts = [head, *map(str, sections), account]
        return Content(text=title, blocks=[b for text in texts for b in content.section(text)] + content.context(foot))

    def _sections(self) -> list[Section]:
        summary, tally, plain, links = self.summary, self.tally, self.wording.plain, self.wording.links
        by_topic = {topic: [point for point in summary.points if point.topic == topic] for topic in TOPICS}
        sections = [
            Section(HEADINGS[topic], [f"{plain(p.text)} {links(p.sources)}" for p in ps[:LINES_A_SECTION]], len(ps))
            for topic, ps in by_topic.items()
        ]
        waiting = [f"{plain(line.author)}: {plain(line.quote)} {links([line.source])}" for line in summary.unanswered]
        return [
            *sections,
            Section("Waiting for an answer", waiting, summary.unanswered_count),
            Section("Merged", [self._merge(pull) for pull in tally.merged[:LINES_A_SECTION]], len(tally.merged)),
            Section("Most reported bugs", [self._group(group) for group in tally.bugs], len(tally.bugs)),
            Section("Most requested", [self._group(group) for group in tally.requests], len(tally.requests)),
        ]

    def _group(self, group: Group) -> str:
        title = self.wording.plain(headline(group.title, TITLE))
        return f"{title} ({group.count:,}×) {self.wording.links([group.first])}"

    def _merge(self, pull: Merged) -> str:
        if self.guests:
            return self.wording.plain(headline(pull.reported, TITLE)) or "A change"
        title = self.wording.plain(headline(pull.title, TITLE))
        return f"{title} {content.link(pull.url, '[PR]')}" if pull.url else title

    def _account(self) -> str:
        tally = self.tally
        totals, week, before = tally.totals, tally.week, tally.week_before
        reports = [counted(totals.reports[kind], noun) for kind, noun in KINDS.items() if totals.reports[kind]]
        reports += [f"{totals.reports[None]:,} not sorted"] * bool(totals.reports[None])
        trouble = [f"{counted(totals.short[end], 'run')} {end}" for end in SHORT_ENDINGS if totals.short[end]]
        trouble += [f"{counted(tally.missed_ticks, 'tick')} missed"] * bool(tally.missed_ticks)
        each = f", {dollars(tally.spent_on_fixes // totals.proven)} per proven fix" if totals.proven else ""
        lines = [
            f"Reports: {', '.join(reports)}" if reports else "",
            f"Fixes: {totals.proven:,} proven, {tally.in_review:,} waiting for review"
            if totals.proven or tally.in_review
            else "",
            ", ".join(trouble),
            f"Spent: {dollars(totals.spent)}{each}",
            f"Last 7 days (the 7 before): {counted(week.reports['bug'], 'bug')} ({before.reports['bug']:,}), "
            f"{week.proven:,} proven ({before.proven:,}), {dollars(week.spent)} ({dollars(before.spent)})",
        ]
        return "\n".join(["*My work*", *(f"• {line}" for line in lines if line)])

    def _gaps(self) -> list[str]:
        summary = self.summary
        gaps = {
            f"{summary.unsummarised:,} of {counted(summary.messages, 'message')} not summarised: {summary.why}.": (
                summary.unsummarised
            ),
            "Points could not be combined, so some may repeat.": summary.unmerged,
            f"{counted(summary.clipped, 'long message')} read only in part.": summary.clipped,
            f"I could not read {listed(summary.unreadable)}; check that I am invited.": summary.unreadable,
            f"The oldest threads of {listed(summary.cut_short)} were not checked for replies.": summary.cut_short,
        }
        return [text for text, holds in gaps.items() if holds]


def listed(channels: Sequence[str]) -> str:
    return ", ".join(map(content.channel, channels))


def words_in(mrkdwn: str) -> int:
    return len(_WORD.findall(_TOKEN.sub(lambda token: "channel" * token[0].startswith("<#"), mrkdwn)))


def _too_long(mrkdwn: str) -> bool:
    return words_in(mrkdwn) > MOST_WORDS or len(mrkdwn) > MOST_CHARACTERS
