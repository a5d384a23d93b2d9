"""The phrases of a schedule in words, which may come in any order."""

import re
from dataclasses import dataclass

from bot.errors import UsageError
from bot.schedule.zones import leading_zone
from bot.values import DURATION

DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

DAY = r"(?:(?:sun|mon|tues|wednes|thurs|fri|satur)days?|sun|mon|tues?|weds?|thu(?:rs?)?|fri|sat)\b"
THROUGH = r" ?[-–] ?| to | through "
_AND = r",? and |, ?| ?[&/] ?"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_MERIDIEM = r" ?[ap]\.?m\b\.?"
_PLAIN_TIME = rf"(?:noon|midday|midnight|\d\d?(?:[:.]\d\d(?::00)?)?{_MERIDIEM}|\d\d?:\d\d(?::\d\d)?)"
_TIME = rf"(?:{_PLAIN_TIME}|\d\d?(?:\.\d\d)?(?: o'clock)?)"
_EVERY = "(?:every|each)"
_HALF = "morning|afternoon|evening|night"
_PHRASES = (
    ("stamp", r"(?:on |at )?\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d)?(?:z|[+-]\d\d:?\d\d)|\d{4}-\d\d-\d\dt[\d:]{5,8}"),
    ("delay", rf"in (?:{DURATION}|an? (?:minute|hour|day|week))"),
    ("interval", rf"(?:{_EVERY} )?{DURATION}|{_EVERY} (?:minute|hour|half(?: an)? hour)|hourly"),
    ("days", rf"daily|everyday|{_EVERY} day|(?:on |{_EVERY} )?(?:week ?days?|work ?days?|weekends?)"),
    ("days", rf"(?:weekly |{_EVERY} week )?(?:on |{_EVERY} |next |this )?{DAY}(?:(?:{_AND}|{THROUGH}){DAY})*"),
    ("monthly", rf"(?:monthly|{_EVERY} month)(?: on)?(?: the)? (?:{_NTH}|first|last)(?: day)?"),
    ("monthly", rf"(?:on |{_EVERY} )?(?:the )?(?:{_NTH}|first|last)(?: day)? of (?:{_EVERY}|the) month"),
    ("date", r"today|tonight|tomorrow|(?:on )?\d{4}-\d\d?-\d\d?|(?:on )?\d\d?/\d\d?(?:/\d+)?"),
    ("date", rf"(?:on |{_EVERY} )?(?:(?:the )?{_NTH}(?: of)? {MONTH}|{MONTH} {_NTH})(?:,? \d{{4}})?"),
    ("time", rf"at {_TIME}(?:(?:{_AND})(?:at )?{_TIME})*|{_PLAIN_TIME}(?:(?:{_AND}){_PLAIN_TIME})*|\d\d?$"),
    ("half", rf"(?:in the |at |{_EVERY} )(?:{_HALF})|(?:{_HALF})(?= at \d)"),
)
# What follows is then part of the schedule, and to drop it silently would fire at other times than were asked for.
_NOT_UNDERSTOOD = r"(?i)(?:(?:except|excluding|but not|starting)\b|(?:between|from|or|to|till|until|and) \d|-\s?\d)"


@dataclass(frozen=True)
class Phrases:
    said: dict[str, str]  # by kind, in lower case
    zone: str | None
    rest: str


def leading_phrases(text: str) -> Phrases:
    said, zone = dict[str, str](), None
    text = re.sub(r"(?i)^once,? (?!a )", "", text)
    while text := text.lstrip(" ,\n"):
        if phrase := _next_phrase(text, said):
            kind, words = phrase
            said[kind], text = words.lower().strip(), text[len(words) :]
        elif not zone and (named := leading_zone(text)):
            zone, text = named
        else:
            break
    if said and re.match(_NOT_UNDERSTOOD, text):
        raise UsageError(f'I cannot make "{" ".join(text.split()[:4])}" part of a schedule. Cron can say more.')
    return Phrases(said, zone, text)


def _next_phrase(text: str, said: dict[str, str]) -> tuple[str, str] | None:
    # Once a schedule is whole, "daily report" or "today's news" is what to do.
    whole = "stamp" in said or "delay" in said or ("time" in said and said.keys() & {"days", "date", "monthly"})
    for kind, pattern in _PHRASES:
        if kind in said or (whole and kind != "half") or (kind == "date" and "interval" in said):
            continue
        if found := re.match(rf"(?:{pattern})(?:(?<= )|(?=[\s,]|[:.](?!\d)|$))", text, re.IGNORECASE | re.ASCII):
            return kind, found[0]
    return None
