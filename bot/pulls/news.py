"""What Slack hears of a pull request: each review and CI result once, and all of one look in one message."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bot.github.activity import Activity
from bot.github.pulls import PullRequest
from bot.github.remarks import Remark
from bot.slack import content
from bot.slack.content import Content, code, escape
from bot.text import clip, counted, headline

MOST_SHOWN = 12
QUOTED = 700
VERDICTS = {"APPROVED": "approved it", "CHANGES_REQUESTED": "asked for changes"}
UNKNOWN = (
    ":grey_question: CI unknown: GitHub does not let my token read all of its results. "
    "The operator can give it read access to Checks and Commit statuses."
)


@dataclass(frozen=True)
class News:
    key: str
    line: str  # mrkdwn
    quote: str = ""  # GitHub's text, which may hold code


def news_of(activity: Activity, told: Collection[str]) -> list[News]:
    # Bots fill the discussion with previews and coverage tables, which their checks say in a word.
    remarks = [remark for remark in activity.remarks if not (remark.by_bot and remark.kind == "discussion")]
    found = [*map(_of_remark, remarks), *_of_ci(activity, told)]
    if activity.pull.conflicts:
        line = f":twisted_rightwards_arrows: It conflicts with {code(activity.pull.base)}."
        found.append(News(f"conflict/{activity.pull.head}", line))
    return [item for item in found if item.key not in told]


def bulletin(pull: PullRequest, news: list[News], *, guests: bool) -> Content:
    blocks = content.section(f"*{link_to(pull, 'Pull request')}*")
    if earlier := news[:-MOST_SHOWN]:
        blocks += content.context(f"{counted(len(earlier), 'earlier update')} can be read there.")
    for item in news[-MOST_SHOWN:]:
        blocks += content.section(item.line)
        if not guests:
            blocks += content.preformatted(clip(item.quote, QUOTED))
    return Content(text=f"Pull request #{pull.number}: {news[-1].line}", blocks=blocks)


def link_to(pull: PullRequest, noun: str = "pull request") -> str:
    return content.link(pull.url, f"{noun} #{pull.number}")


def _of_remark(remark: Remark) -> News:
    did = content.link(remark.url, VERDICTS.get(remark.verdict, "commented"))
    quote = "\n".join(filter(None, [remark.place, remark.body]))
    return News(remark.key, f":speech_balloon: {code(remark.author)} {did}.", quote)


def _of_ci(activity: Activity, told: Collection[str]) -> Iterator[News]:
    ci, head = activity.ci, activity.pull.head
    if ci.unknown:
        yield News("ci/unknown", UNKNOWN)
    for check in ci.checks:
        if check.failed:
            how = "" if check.result == "failure" else f" ({escape(str(check.result).replace('_', ' '))})"
            details = f" {content.link(check.url, 'Details')}" if check.url.startswith("http") else ""
            line = f":x: CI failed on {code(head[:7])}: {code(headline(check.name))}{how}.{details}"
            yield News(f"failed/{head}/{check.key}", line, check.summary)
    if ci.green:
        # A pass is news again only after a failure, and not whenever a late check joins in.
        failures = sum(key.startswith(f"failed/{head}/") for key in told)
        what = "The checks that I can see" if ci.unknown else "CI"
        yield News(f"passed/{head}/{failures}", f":white_check_mark: {what} passed on {code(head[:7])}.")
