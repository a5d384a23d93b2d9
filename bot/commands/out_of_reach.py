"""Noticing, when a loop is made, that it seems to need data which it will not get."""

import re
from collections.abc import Collection

from bot.chores.catalogue import chore_like
from bot.slack.content import code
from bot.timed.spec import TimedSpec

_ELSEWHERE = r"https?://(?!localhost\b|127\.0\.0\.1\b)[^\s/'\"]+"
_NETWORK_TOOL = r"(?<![\w./-])(?:curl|wget|ssh|scp|gh|kubectl|aws|gcloud|ping|dig|git (?:fetch|pull|clone))(?= )"
_OUTSIDE = (
    r"(?i)\b(?:sentry|datadog|grafana|pagerduty|jira|zendesk|stripe|cloudwatch|new relic|salesforce|hacker news"
    r"|reddit|twitter|weather|stock price|e-?mails?|inbox|calendar|website|dashboards?|uptime|production|prod"
    r"|staging|deploy(?:s|ments?)?|tickets?|alerts?|(?-i:CI)|github|open (?:issues|pull requests|PRs))\b"
)


def out_of_reach(spec: TimedSpec, sources: Collection[str]) -> list[str]:
    """Warnings in mrkdwn. They are guesses from words, so they refuse nothing."""
    remedy = (
        f"Name a source with --source; I know {', '.join(map(code, sources))}."
        if sources
        else "The operator can add a source under [sources.NAME] in loopbot.toml, which you then name with --source."
    )
    warnings = []
    for command in spec.commands:
        local = re.search(r"localhost|127\.0\.0\.1", command)
        if found := re.search(_ELSEWHERE, command) or (not local and re.search(_NETWORK_TOOL, command)):
            warnings.append(f"The sandbox has no network, so {code(found[0])} cannot reach anything. {remedy}")
            break
    words = "" if spec.script or spec.chore else f"{spec.text} {spec.until_words or ''}"
    if chore := chore_like(words):
        warnings.append(f"A model with no network gets this request. For the built-in skill, say only {code(chore)}.")
    if "<#" in words or re.search(r"(?i)\bthis channel\b", words):
        warnings.append("A loop cannot read Slack. `/loopbot digest` summarises channels.")
    patterns = [_ELSEWHERE, *(rf"(?i)(?<!\w){re.escape(name)}(?!\w)" for name in sources), _OUTSIDE]
    needed = next(filter(None, (re.search(pattern, words) for pattern in patterns)), None)
    if needed and not spec.source and not re.match(r"(?i)remind\b", words):
        warnings.append(f"This loop has no network and no source, so it cannot reach {code(needed[0])}. {remedy}")
    return warnings
