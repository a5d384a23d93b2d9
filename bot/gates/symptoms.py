"""Reads a command's output: what it says once the noise is masked, and how far from passing it is."""

import hashlib
import re
from dataclasses import dataclass

_NOISE = re.compile(r"0x[0-9a-f]+|/tmp/\S+|\d+:\d\d:\d\d\S*|[\d.]+ ?m?s\b|pid\W+\d+")
_NUMBER = re.compile(r"\d+")
_FAILURE = re.compile(r"^(?:failed|fail|\w*error)\b|\b[1-9]\d* failed", re.M)
_COUNT = re.compile(r"\b(\d{1,9}) (?:failed|failing|failures?|errors?)\b")


@dataclass(frozen=True)
class Symptoms:
    text: str
    shape: str
    looks_failed: bool
    distance: tuple[float, ...]


def fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def is_wait(action: str) -> bool:
    return "sleep " in action


def read_output(output: str) -> Symptoms:
    text = _NOISE.sub("#", output[-2000:].lower())
    distance = (float(sum(map(int, _COUNT.findall(text)))),)
    return Symptoms(fingerprint(text), fingerprint(_NUMBER.sub("#", text)), bool(_FAILURE.search(text)), distance)
