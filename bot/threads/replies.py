"""What the thread is told when a run has ended."""

from sqlmodel import Session

from bot.money import dollars, micro
from bot.runs.receipt import Line
from bot.slack import content
from bot.slack.content import Block, Content, code, escape
from bot.slack.outbox import Place, attach, post
from bot.store.tables import Run
from bot.text import clip
from bot.threads.branches import pull_of
from bot.threads.buttons import button
from bot.threads.results import Result

MOST_MESSAGES = 4  # a longer answer goes on in a file


def tell(session: Session, key: str, place: Place, result: Result, words: list[Content]) -> None:
    run = result.run
    for number, part in enumerate(words if len(words) <= MOST_MESSAGES else words[:1]):
        post(session, f"{key}:answer:{number}", place, part)
    if len(words) > MOST_MESSAGES:
        attach(session, f"{key}:answer", place, "answer.md", result.outcome.summary.encode(), "The whole answer")
    if result.only_an_answer:
        return
    post(session, key, place, account(result))
    for own in result.family.children if result.family else [run]:
        published = pull_of(session, own.repo, own.spec["branch"]) if result.family else result.pull
        if own.patch and not published:
            attach(session, f"{key}:patch:{own.id}", place, f"R{own.id}.patch", own.patch, "The patch, for git apply")


def answer(result: Result) -> list[Content]:
    """The agent's own words, where they are what was asked for."""
    if result.spec.kind != "turn" and result.run.ending != "answered":
        return []
    return content.markdown("\n\n".join([result.outcome.summary, *result.spec.remarks]))


def account(result: Result) -> Content:
    run, outcome = result.run, result.outcome
    icon = ":white_check_mark:" if run.ending == "done" else ":warning:"
    blocks = content.section(f"{icon} *{result.heading}.* {escape(clip(run.reason, 1500))}\n{_whereabouts(result)}")
    if result.family:
        lines = [_line(line) for line in result.receipt if line.label != "Commit"]  # the children's are published
        return Content(text=result.heading, blocks=blocks + content.section("\n".join([*result.roster, *lines])))
    if outcome.accepted and result.spec.kind != "turn":
        blocks += content.section(escape(clip(outcome.summary, 1200)))
    blocks += content.section("\n".join(map(_line, result.receipt)))
    if not outcome.accepted and run.ending not in ("done", "answered"):
        blocks += _shortfall(result)
    return Content(text=result.heading, blocks=blocks)


def status_only(result: Result, told: str) -> Content:
    """For a thread that guests can read."""
    return Content(
        text=f"*{'I have an answer' if result.only_an_answer else result.heading}.* The details went to {told}."
    )


def offer_to_share(result: Result, link: str) -> Content:
    blocks = content.section(
        f"I said nothing of this in {content.link(link, 'the original thread')}, which outsiders can read."
    )
    if not result.only_an_answer:
        blocks += content.preformatted(public_words(result.run))
    label = "Post the answer there" if result.only_an_answer else "Post this there"
    return Content(text="Share this?", blocks=blocks + content.buttons(button(label, f"share R{result.run.id}")))


def public_words(run: Run) -> str:
    if run.ending == "done":
        return "Thanks. We have a change for this, and it is waiting for review."
    return "Thanks. The team has seen this and is looking into it."


def _whereabouts(result: Result) -> str:
    pull = result.pull
    if not pull:
        return f"I could not publish it, so the patch is attached. {escape(result.unpublished)}" * bool(
            result.unpublished
        )
    if not pull.url:
        return f"Pushed to the branch {code(pull.branch)}."
    link = content.link(pull.url, f"pull request #{pull.number}")
    if pull.run_id != result.run.id:
        return f"Added to {link}. The first receipt there is of an earlier commit, and was not repeated for this one."
    return f"Draft {link} waits for review." if pull.state == "open" else f"Its {link} is already {pull.state}."


def _shortfall(result: Result) -> list[Block]:
    outcome, blocks = result.outcome, []
    if (finding := outcome.finding) and not finding.passed:
        blocks += content.section(f"*What still fails:* {escape(clip(finding.reason, 1000))}")
        blocks += content.preformatted(clip(finding.output, 1200))
    if outcome.tried:
        blocks += content.section("*What I tried last:*") + content.preformatted("\n".join(outcome.tried[-8:]))
    if result.run.patch and not result.pull:
        blocks += content.context("The best patch so far is attached. It is not proven.")
    label = f"Try once more (up to {dollars(micro(result.spec.caps.usd))})"
    return blocks + content.buttons(button(label, f"again R{result.run.id}"))


def _line(line: Line) -> str:
    return f"*{line.label}:* " + " ".join(
        filter(None, [escape(clip(line.text, 600)), ", ".join(code(clip(item, 200)) for item in line.code)])
    )
