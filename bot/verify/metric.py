"""The number in a check's output."""

import re

from bot.verify.results import ANSI

# Not part of a word, a version, a date, a time of day or a path; a unit may follow.
NUMBER = re.compile(
    r"(?<![\w.,/-])(?<!\d:)(-?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![-.,:]?\d)( ?%)?"
)
TOTAL = re.compile(r"^TOTAL\b.*%", re.M)
ASIDE = re.compile(r"\([^()]*\)")


def find_metric(output: str) -> float | None:
    """From a coverage report's TOTAL line, or else the last line with a number: its percentage, or the first number
    after a colon or an equals sign, or its first number. What stands in parentheses counts last."""
    text = ANSI.sub("", output[-100_000:])
    for line in reversed(TOTAL.findall(text) or text.splitlines()):
        for part in (ASIDE.sub("", line[-1000:]), line[-1000:]):
            if numbers := list(NUMBER.finditer(part)):
                percentages = [found for found in numbers if found[2]]
                labelled = [found for found in numbers if part[: found.start()].rstrip().endswith((":", "="))]
                return float((percentages or labelled or numbers)[0][1].replace(",", ""))
    return None
