"""The number in a check's output."""

import re

from bot.verify.runners.results import ANSI

# Not part of a word, a version, a date, a time of day or a path; a unit may follow.
NUMBER = re.compile(
    r"(?<![\w.,/-])(?<!\d:)(-?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![-.,:]?\d)( ?%)?"
)
TOTAL = re.compile(r"^(?:TOTAL\b.*%|All files +\|.*)", re.M)
ASIDE = re.compile(r"\([^()]*\)")
NOISE = re.compile(
    r"\s*(npm (warn|notice)\b|(warn(ing)?|notice|note|hint)(:| (?!\W*\d))|\[(\*|notice)\]|make(\[\d+\])?:"
    r"|(user|sys)\s+\d+m)|.*\wWarning: ",
    re.I,
)
NONE_FOUND = re.compile(r"\bno (issues|errors|problems|warnings)\b|^All checks passed", re.I)
NOT_A_NUMBER = re.compile(r"[:=]\s*-?(nan|inf(inity)?)\W*$", re.I)
MINUTES = re.compile(r"real\s+(\d+)m(\d+(?:\.\d+)?)s")


def find_metric(output: str) -> float | None:
    """From a coverage report's total, or else the last line with a number: its percentage, or the first number
    after a colon or an equals sign, or its first number. What stands in parentheses counts last."""
    text = ANSI.sub("", output[-100_000:])
    for line in (line[-1000:] for line in reversed(TOTAL.findall(text) or text.splitlines())):
        if NOISE.match(line):
            continue
        if NOT_A_NUMBER.search(line):
            return None
        if NONE_FOUND.search(line) and not re.search(r"[:=]\s*-?\.?\d|%", line):
            return 0
        if elapsed := MINUTES.match(line):
            return 60 * int(elapsed[1]) + float(elapsed[2])
        for part in (ASIDE.sub("", line), line):
            if numbers := list(NUMBER.finditer(part)):
                percentages = [found for found in numbers if found[2]]
                labelled = [found for found in numbers if part[: found.start()].rstrip().endswith((":", "="))]
                return float((percentages or labelled or numbers)[0][1].replace(",", ""))
    return None
