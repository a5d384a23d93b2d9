"""The phrases of a schedule in words, which may come in any order."""

import re
from dataclasses import dataclass

from bot.errors import UsageError
from bot.schedule.spans import EVERY, SPAN
from bot.schedule.zones import COLON, leading_zone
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
WORKDAY = r"(?:week|work(?:ing)?|business) ?day"
ORDINALS = ("first", "second", "third", "fourth")
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_NTHS = rf"(?:{_NTH}(?:(?:{_AND})(?:the )?\d\d?(?:st|nd|rd|th))*|first|last)(?: day)?"
_MERIDIEM = r" ?[ap]\.?m\b\.?"
_PLAIN_TIME = rf"(?:(?:12 )?(?:noon|midday|midnight)|\d\d?(?:[:.]\d\d(?::00)?)?{_MERIDIEM}|\d\d?:\d\d(?::\d\d)?)"
_TIME = rf"(?:{_PLAIN_TIME}|\d\d?(?:[.h]\d\d)?(?: o['’]clock)?)"
_HALF = "(?:morning|afternoon|evening|night)"
_PHRASES = (
    ("stamp", r"(?:on |at )?\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d)?(?:z|[+-]\d\d:?\d\d)|\d{4}-\d\d-\d\dt[\d:]{5,8}"),
    ("delay", rf"in {SPAN}|{SPAN} ?from now"),
    ("interval", rf"{EVERY} (?:{SPAN}|minute|hour)|{DURATION}|hourly"),
    ("monthly", rf"(?:on |{EVERY} )?(?:the )?(?:{'|'.join(ORDINALS)}|last) {DAY} of (?:{EVERY}|the) month"),
    ("days", rf"daily|nightly|everyday|{EVERY} day|(?:on |{EVERY} )?(?:{WORKDAY}|weekend)s?"),
    ("days", rf"(?:weekly |{EVERY} week )?(?:on |from |{EVERY} |next |this )?{DAY}(?:(?:{_AND}|{THROUGH}| ){DAY})*"),
    ("monthly", rf"(?:monthly|{EVERY} month)(?: on)?(?: the)? {_NTHS}(?! {DAY})"),
    ("monthly", rf"(?:on |{EVERY} )?(?:the )?{_NTHS} of (?:{EVERY}|the) month"),
    ("date", rf"today|tonight|this {_HALF}|tomorrow|(?:on )?\d{{4}}-\d\d?-\d\d?|(?:on )?\d\d?/\d\d?(?:/\d+)?"),
    ("date", rf"(?:on |{EVERY} )?(?:(?:the )?{_NTH}(?: of)? {MONTH}|{MONTH} {_NTH})(?:,? \d{{4}})?"),
    ("time", rf"(?:at |@ ?){_TIME}(?:(?:{_AND})(?:at )?{_TIME})*|{_PLAIN_TIME}(?:(?:{_AND}){_PLAIN_TIME})*|\d\d?$"),
    ("half", rf"(?:in the |at |{EVERY} ){_HALF}|{_HALF}s?(?= at \d)"),
)
_SOME_DAY = rf"(?:{DAY}|(?:{WORKDAY}|weekend)s?|tomorrow|{MONTH} \d+|the \d+(?:st|nd|rd|th))"
_ENDING = rf"(?:until|till) (?:\d|(?:next )?(?:{_SOME_DAY}|week|month)\b)|for (?:the next )?{SPAN}"
_MORE_SCHEDULE = (
    r"(?:except|excluding|but not|starting|during \w+ hours)\b|(?:between|from|or|to|and|at) :?\d|-\s?\d|\d+-\d+\s"
    rf"|(?:(?:only|and|or|of|on|from|every|each|next) )+{_SOME_DAY}(?![\w'’])|{_SOME_DAY} only\b"
    rf"|(?:(?:and|of) )?(?:every|each|next)(?: other)? (?:week|month|year)(?![\w'’])"
)


@dataclass(frozen=True)
class Phrases:
    said: dict[str, str]  # by kind, in lower case
    zone: str | None
    rest: str


def leading_phrases(text: str) -> Phrases:
    said, zone = dict[str, str](), None
    text = re.sub(r"(?i)^once,? (?!(?:an?|per|every) )", "", text)
    while text := text.lstrip(" ,\n"):
        if phrase := _next_phrase(text, said):
            kind, words = phrase
            if kind == "time" and (last := re.search(r", ?(\d+)$", words)) and re.match(r" \w", text[len(words) :]):
                raise UsageError(f'The {last[1]} could be one more time of day. If it is, put "and" before it. {COLON}')
            said[kind], text = words.lower().strip(), text[len(words) :]
        elif not zone and (named := leading_zone(text)):
            zone, text = named
        else:
            break
    if said:
        refuse_more_schedule(text)
    return Phrases(said, zone, text)


def refuse_more_schedule(rest: str) -> None:
    """To take such words for the text would silently fire at other times than were asked for."""
    cannot = f'I cannot make "{" ".join(rest.split()[:4])}" part of a schedule.'
    if re.match(_ENDING, rest, re.IGNORECASE):
        raise UsageError(f"{cannot} Give the end last, as `--until friday 17:00` or `--until in 2 hours`. {COLON}")
    if re.match(_MORE_SCHEDULE, rest, re.IGNORECASE):
        raise UsageError(f"{cannot} Cron, after /schedule, can say more. {COLON}")


def without_separator(rest: str) -> str:
    """The text after a schedule. The dot of `.env` and the colon of an emoji are no separators."""
    return re.sub(r"^(?:[\s,]|[:.–—-](?!\S))*", "", rest)


def _next_phrase(text: str, said: dict[str, str]) -> tuple[str, str] | None:
    # Once a schedule is whole, "daily report" or "today's news" is what to do.
    whole = "stamp" in said or "delay" in said or ("time" in said and said.keys() & {"days", "date", "monthly"})
    narrowing = said.get("days") in ("daily", "every day") and text.lower().startswith("on ")  # "… on weekdays"
    for kind, pattern in _PHRASES:
        settled = kind in said or (whole and kind != "half") or (kind == "date" and "interval" in said)
        if settled and not (narrowing and kind == "days"):
            continue
        if found := re.match(rf"(?:{pattern})(?:(?<= )|(?=[\s,]|[:.](?!\d)|$))", text, re.IGNORECASE | re.ASCII):
            return kind, found[0]
    return None
