"""Reads a command's output: which failure it shows once the noise is masked, and how near to passing it is."""

import math
import re

from pydantic import BaseModel, ConfigDict

from bot.text import fingerprint

# Verdicts come last. Whole lines, because a cut by characters would move with the length of the noise.
_TAIL_LINES = 50
_LINE_LENGTH = 240
_NUMBERS_KEPT = 8

_NUMBER = r"-?\d{1,15}(?:\.\d{1,15})?"
_LONE_NUMBER = re.compile(rf"(?=[-\d])(?<![\w.]){_NUMBER}")
_NOISE = re.compile(
    r"""\b(?:
        0x[0-9a-f]+ | (?=[a-f]{0,16}\d)[0-9a-f]{8,}\b(?:-[0-9a-f]{4,})*   # addresses, hashes, epochs
      | \d{4}-\d\d-\d\dt?[\d:.,]*z? | \d+:\d\d:\d\d[\d.,]*                # dates and clocks
      | (?:\d+m)?\d+(?:\.\d+)?\ ?(?:[mnuµ]?s|sec(?:ond)?s?)\b             # durations
      | (?:p?pid|process|thread|worker|port|seed|line|duration(?:_ms)?|elapsed|time)\W{1,3}\d[\d.]*
      | tmp(?:/[^\s/'":]+|\.?\w{6,}) (?:/pytest-\d+)?                     # temporary folders and files
    ) | (?:\.\w+|localhost):\d+(?::\d+)?\b | \[\d+\]                      # positions, ports, a log's pid""",
    re.VERBOSE,
)
_TIME_LIMIT = re.compile(r"budget|limit|threshold|target|exceed|slow|at most")
_TIME_UNIT = re.compile(r"(?<=\d) ?(?=[mnuµ]?s)")
_VERDICT = re.compile(
    r"^\W*(?:FAIL(?:ED|URE)?\b|not ok\b)|\b[1-9]\d* (?:failed|failing)\b|\b(?:Found|generated) [1-9]\d* errors?\b"
    r"|^(?:E +)?[\w.]*(?:Error|Exception)\b(?::.*)?\s*\Z"
    r"|^\S fail [1-9]|(?:command not found|No such file or directory)\s*\Z",
    re.MULTILINE,
)
_SILENCE = re.compile(r"(?:\W{0,4}no output\W{0,4})?(?:\W{0,4}exit(?:ed with)? (?:status|code)\W+\d+\W*)?", re.I)
_PYTHON_SOURCE = re.compile(r"(?:  |>)(?!File |.*\bassert)")
_PROGRESS_DOTS = re.compile(r"^[.fesx]+(?: +\[ *\d+%\])?$", re.MULTILINE)
_EXPECTATION = re.compile(r"\b(?:expected|want)")
_FOUND_VALUE = re.compile(r"\b(got|received|actual|but was)\b.*")
_ASSERTED_VALUE = re.compile(r"""(assert |assertionerror: |where )(?:'.*?'|".*?"|\[.*?\]|\{.*?\})(?= [=!]=? )""")
_COMPARISON = re.compile(
    rf"(?:expected|want(?:ed)?)\W+?(?P<wanted>{_NUMBER})\W+(?:but )?(?:got|received|actual|was)\W+?(?P<got>{_NUMBER})"
    rf"|(?:assert|assertionerror:|got) (?P<left>{_NUMBER})"
    rf"(?: [=!<>]=? |, (?:expected|want(?:ed)?) )(?P<right>{_NUMBER})"
)
# "Case 3 failed" and "failed: 41 != 42" hold no count.
_COUNT_FIRST = re.compile(
    rf"\b(?=\d)(?<!test |case |step )(?<!check |stage )({_NUMBER})(?:/\d+| of \d+)? (?:(?:test|check|case)s? )?([a-z]+)"
)
_NAME_FIRST = re.compile(
    rf"\b(score|coverage|accuracy|pass|passed|fail|failed|failures|errors)[:= ]+({_NUMBER})(?!\.?\d| [=!]=)"
)
_METRIC = ("score", "coverage", "accuracy")
_PASSED = ("pass", "passed", "passing")
_FAILED = ("fail", "failed", "failing", "failure", "failures")
_FAULTS = ("error", "errors", "problem", "problems", "violation", "violations", "remaining", "left")


class Record(BaseModel):
    # Infinities would otherwise come back from the journal as None.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Failure(Record):
    shape: str  # Fingerprint of the text without its noise and its numbers.
    tally: tuple[float, ...]  # Metric, passes, -failures, -errors: higher is better, -inf where the text has none.
    numbers: tuple[float, ...]  # Its last numbers, whatever they mean.
    compared: tuple[float, float] | None  # What was found and what was wanted, as in "expected 7, got 3".

    @property
    def has_tally(self) -> bool:
        return max(self.tally) > -math.inf


def numbers_in(text: str) -> tuple[float, ...]:
    return tuple(map(float, _LONE_NUMBER.findall(text)[-_NUMBERS_KEPT:]))


def is_silent(output: str) -> bool:
    """Nothing but the shell tool's own note on how the command ended."""
    return _SILENCE.fullmatch(output.strip()) is not None


def looks_failed(output: str) -> bool:
    """For when a pipe or a script hides the exit status."""
    return _VERDICT.search(_tail(output.splitlines())) is not None


def gist(output: str) -> str:
    """The end of the output without what changes from run to run, and without the code that a traceback quotes."""
    lines = output.strip().splitlines()
    if "Traceback (most recent call last)" in output or "\nE   " in output:
        lines = [line for line in lines if line and not _PYTHON_SOURCE.match(line)]
    tail = _tail(lines).lower()
    if _TIME_LIMIT.search(tail):
        # A duration beside its limit is the result, so it is parted from its unit to escape the mask.
        tail = "\n".join(_TIME_UNIT.sub(" _", line) if _TIME_LIMIT.search(line) else line for line in tail.split("\n"))
    # A long list of errors may shrink above the part that is read.
    return f"lines_{len(lines)}\n" + _PROGRESS_DOTS.sub("", _NOISE.sub("#", tail))


def read_failure(text: str) -> Failure:
    """Takes the result of `gist`."""
    shape = _FOUND_VALUE.sub(r"\1", text) if _EXPECTATION.search(text) else text
    shape = _LONE_NUMBER.sub("#", _ASSERTED_VALUE.sub(r"\1#", shape))
    # Runners pad their rules to the terminal's width, and a count of one drops its plural.
    words = re.findall(r"\w+", shape.replace("s ", " ").replace("s\n", "\n").removesuffix("s"))
    return Failure(
        shape=fingerprint(" ".join(words)), tally=_tally(text), numbers=numbers_in(text), compared=_compared(text)
    )


def _tail(lines: list[str]) -> str:
    return "\n".join(line[:_LINE_LENGTH] for line in lines[-_TAIL_LINES:])


def _tally(text: str) -> tuple[float, ...]:
    counts = {name: value for value, name in _COUNT_FIRST.findall(text)} | dict(_NAME_FIRST.findall(text))

    def total(names: tuple[str, ...], sign: int) -> float:
        found = [float(counts[name]) for name in names if name in counts]
        return sign * sum(found) if found else -math.inf

    return total(_METRIC, 1), total(_PASSED, 1), total(_FAILED, -1), total(_FAULTS, -1)


def _compared(text: str) -> tuple[float, float] | None:
    match = _COMPARISON.search(text)
    if match is None:
        return None
    return float(match["got"] or match["left"]), float(match["wanted"] or match["right"])
