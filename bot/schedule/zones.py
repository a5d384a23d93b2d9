"""Time zones, as people name them."""

import difflib
import re
from functools import cache
from importlib.resources import files

from bot.errors import UsageError

COLON = "If it belongs to the text, put a colon before it."
_SHORT = {
    "UTC": "utc gmt z",
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cdt central",
    "America/Denver": "mt mst mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Europe/London": "uk",
    "Europe/Moscow": "msk",
    "Asia/Kolkata": "india",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst",
    "Pacific/Auckland": "nzst nzdt",
    "Australia/Sydney": "aest aedt",
}
_AMBIGUOUS = ("ist", "cst", "bst", "ast")
_AREA = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us"
_PATH = r"[a-z]+(?:/[\w+-]+){1,2}"
_ABBREVIATION = "|".join([*(name for name in " ".join(_SHORT.values()).split() if 2 < len(name) < 5), *_AMBIGUOUS])
_CERTAIN = (
    rf"(?:{_AREA})(?:/[\w+-]+){{1,2}}|(?:utc|gmt) ?[+-]\d[\d:]*|\+\d\d:\d\d|{_ABBREVIATION}|[ecmp]t|eastern|pacific"
)
_TIME = r" (?:standard |daylight )?time(?: ?zone)?"
_END = r"\)?(?=[\s,:]|\.(?!\S)|$)"
_ALSO_A_VERB = ("wake", "center")


def zone_named(name: str) -> str:
    key = _key(name)
    if key in _names():
        return _names()[key]
    if offset := re.fullmatch(r"(?:utc|gmt)?_?([+-])0?(\d\d?)(?::00)?", key):
        key = f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}"  # these names have the sign reversed
        if key in _names():
            return _names()[key]
    if key in _AMBIGUOUS:
        raise UsageError(f"{name} stands for more than one time zone. Name it like Europe/London or Asia/Kolkata.")
    near = difflib.get_close_matches(key, _names(), n=1, cutoff=0.8)
    advice = f"Did you mean {_names()[near[0]]}?" if near else "Name it like Europe/Berlin or America/New_York."
    raise UsageError(f"There is no time zone {name}. {advice}")


def leading_zone(text: str) -> tuple[str, str] | None:
    """The zone that the text begins with, and the rest. A path such as src/app is not taken for one."""
    certain = (
        rf"(?:cron_)?tz=(\S+)|(?:in |\()?({_CERTAIN})(?:{_TIME})?{_END}"
        rf"|(?:in |\()?({_PATH})\)?$|(?:in |\()?((?-i:[A-Z][a-z]+/[A-Z][a-z_A-Z]+)){_END}"
    )
    try:
        if found := re.match(certain, text, re.IGNORECASE):
            return zone_named(next(filter(None, found.groups()))), text[found.end() :]
        found = re.match(rf"(?i)(?:in |\()?([a-z]+(?: [a-z]+)??)(?:({_TIME}){_END}|\)|$)", text)
        if found and (_key(found[1]) in _names() or (found[2] and found[1].istitle())):
            return zone_named(found[1]), text[found.end() :]
    except UsageError as error:
        raise UsageError(f"{error} {COLON}") from None
    words = text.removeprefix("in ").split()
    for place in (" ".join(words[:count]).rstrip(",:.") for count in (2, 1)):
        if _key(place) in _names() and _key(place) not in _ALSO_A_VERB:
            raise UsageError(f'{place} could be a time zone. If it is, write "{place} time". {COLON}')
    return None


def _key(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


@cache
def _names() -> dict[str, str]:
    zones = (files("tzdata") / "zones").read_text().split()
    cities = {zone.rpartition("/")[2].lower(): zone for zone in zones if re.match(f"(?i)(?:{_AREA})/", zone)}
    short = {name: zone for zone, names in _SHORT.items() for name in names.split()}
    return cities | {zone.lower(): zone for zone in zones} | short
