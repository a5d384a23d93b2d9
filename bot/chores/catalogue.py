"""The built-in skills that a /loop or /schedule can name, and how they are told from other requests."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bot.errors import UsageError
from bot.skills.names import TRIAGE, UPGRADE, UPKEEP

_ARTICLE = r"(?:(?:all|the|our|my|its|any|new|open|outdated|github|npm|python|node) )*"


@dataclass(frozen=True)
class Chore:
    words: str  # a pattern for the same request in plain words
    example: str
    takes_more: bool = False  # whether a model reads the request, so that more can be said after the name


CHORES = {
    UPGRADE: Chore(
        rf"(?:upgrade|update|bump) {_ARTICLE}(?:dependencies|deps|packages)|(?:do )?dependency (?:upgrades|updates)"
        rf"|keep {_ARTICLE}(?:dependencies|deps|packages) up[ -]to[ -]date",
        f"/schedule mondays at 9 {UPGRADE}",
    ),
    TRIAGE: Chore(rf"(?:triage|sort) {_ARTICLE}issues|(?:do )?(?:github )?issue triage", f"/loop 30m {TRIAGE}"),
    UPKEEP: Chore(
        rf"(?:do )?(?:repo(?:sitory)? )?upkeep|(?:look after|maintain|tidy(?: up)?) {_ARTICLE}repo(?:sitory)?"
        rf"|keep {_ARTICLE}repo(?:sitory)? tidy",
        f"/loop 10m {UPKEEP}",
        takes_more=True,
    ),
}


def chore_in(text: str, repos: Collection[str]) -> str | None:
    """Only a request that says nothing else, since a script could not heed the rest."""
    place = (
        rf"(?: (?:in|of|for|on) (?:the )?`?(?:{'|'.join(map(re.escape, [*repos, 'github']))})`?(?: repo(?:sitory)?)?)*"
    )
    text = " ".join(text.split())
    for name, chore in CHORES.items():
        named = rf"(?:(?:run|use|do) )?(?:the )?[/`]?{name}`?(?: skill)?"
        if re.fullmatch(rf"(?i)(?:please )?(?:{named}|{chore.words}){place}[.!]?", text):
            return name
        if re.match(rf"(?i){named}(?![\w-])", text):
            if not chore.takes_more:
                raise UsageError(f"{name} takes no further words. For example: `{chore.example} --repo NAME`")
            return name
    return None


def chore_like(text: str) -> str | None:
    """One that a longer request may have meant."""
    return next((name for name in (UPGRADE, TRIAGE) if re.search(rf"(?i)\b(?:{CHORES[name].words})\b", text)), None)
