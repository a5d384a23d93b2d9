"""One grammar for slash commands, mentions and buttons. It takes text as Slack really delivers it."""

import difflib
import html
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from bot.errors import UsageError

LONGEST = 20_000
PHRASES = ("check", "if", "run", "until")  # options whose value may be several words
REPEATABLE = ("allow",)

_LINK = re.compile(r"<((?:https?|mailto|tel):[^|>]*)(?:\|([^>]*))?>")
_CHANNEL = re.compile(r"<#(\w+)(?:\|[^>]*)?>")
_ENTITY = re.compile("&(?:amp|lt|gt);")
_SPACES = str.maketrans(dict.fromkeys("\u00a0\u2007\u2009\u202f", " ") | dict.fromkeys("\u200b\u2060\ufeff", ""))
_STRAIGHT = str.maketrans(dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚", "'"))
_OPTION = r"(?<!\S)(?P<dash>--|[—–]-?)(?P<name>[A-Za-z][\w-]*)(?:=|\s+|$)"
_OPTION_OR_QUOTE = re.compile(rf'```.*?```|`[^`]*`|(?<!\S)"[^"]*"|{_OPTION}', re.DOTALL)
_QUOTES = ("```", "`", '"', "'")


@dataclass(frozen=True)
class Command:
    text: str  # what is left when the options are taken out
    options: dict[str, list[str]] = field(default_factory=dict)
    in_backticks: frozenset[str] = field(default=frozenset(), compare=False)  # the options whose values were

    def option(self, name: str) -> str | None:
        return self.options[name][0] if name in self.options else None


def as_typed(raw: str) -> str:
    """Undo what Slack did to the text. A channel stays <#ID>, since its name may be missing."""
    if len(raw) > LONGEST:
        raise UsageError(f"A command can be {LONGEST:,} characters long at most.")
    text = _CHANNEL.sub(r"<#\1>", _LINK.sub(_unlinked, raw))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).translate(_SPACES).strip()


def unquoted(text: str) -> str:
    """The inside of a text that stands wholly in one pair of quotes or backticks."""
    straight = text.translate(_STRAIGHT)
    for quote in _QUOTES:
        inside = straight[len(quote) : -len(quote)]
        if inside and straight == quote + inside + quote and (quote not in inside or inside.startswith("/")):
            return text[len(quote) : -len(quote)].strip()
    return text


def parse(text: str, known: Collection[str]) -> Command:
    # Curly and straight quotes are equally long, so positions in one hold in the other.
    straight, words, position, kept = text.translate(_STRAIGHT), [], 0, 0
    options: dict[str, list[str]] = {}
    in_backticks = set[str]()
    while found := _OPTION_OR_QUOTE.search(straight, position):
        position = found.end()
        if not found["name"] or not (name := _option_name(found, known)):
            continue
        if straight.startswith("`", position):
            in_backticks.add(name)
        value, position = _value(straight, position, name, known)
        if name in options and name not in REPEATABLE:
            raise UsageError(f"--{name} is given twice.")
        options.setdefault(name, []).append(value)
        words.append(text[kept : found.start()])
        kept = position
    rest = " ".join(filter(None, map(str.strip, [*words, text[kept:]])))
    return Command(unquoted(rest), options, frozenset(in_backticks))


def _unlinked(link: re.Match[str]) -> str:
    address, label = link[1], link[2]
    # Slack turns app.py into <http://app.py|app.py>.
    return label if label and address.endswith(label) else address


def _option_name(found: re.Match[str], known: Collection[str]) -> str | None:
    name = found["name"].lower().replace("_", "-")
    if name in known:
        return name
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    if found["dash"] != "--" and not near:  # a dash in a sentence
        return None
    advice = f"Did you mean --{near[0]}?" if near else "If it is part of the text, put it in backticks."
    raise UsageError(f"There is no option --{name} here. {advice}")


def _value(text: str, start: int, name: str, known: Collection[str]) -> tuple[str, int]:
    rest = text[start:]
    following = rf"\s*(?<!\S)(?:--|[—–]-?)(?:{'|'.join(known)})(?![\w-])|\s*$"
    if quote := next((quote for quote in _QUOTES if rest.startswith(quote)), None):
        # Quotes may stand inside quotes, so the closing one is that before the next option, if there is such a one.
        endings = [f"(?={following})", r"(?=\s)"] if quote in "\"'" else [""]
        found = next(filter(None, (re.match(f"(?is){quote}(.*?){quote}{end}", rest) for end in endings)), None)
        if not found:
            raise UsageError(f"The value of --{name} opens with {quote} and never closes.")
    else:
        found = re.match(f"(?is)(.*?)(?={following})" if name in PHRASES else rf"(?i)((?!{following})\S*)", rest)
    if not found or not (value := found[1].strip()):
        raise UsageError(f"--{name} needs a value.")
    return re.sub(r"(?<!\S)[—–](?=\w)", "--", value), start + found.end()
