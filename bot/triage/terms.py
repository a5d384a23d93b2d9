"""Cuts a report into the terms that two reports of one problem tend to share, in any language."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces between words, or endings glued to them.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Python's \w leaves out the vowel signs of the scripts of India.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
RUN = re.compile(rf"([{UNSPACED}]+)|({LETTER}+(?:[._-]{LETTER}+)*)")
JOINT = re.compile(r"[._-]|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
ACCENT = re.compile("[\u0300-\u036f]")
STEM = 6


def words(text: str) -> Iterator[str]:
    """Each word's beginning; an identifier both whole and in parts; unspaced scripts as pairs of characters."""
    for unspaced, word in RUN.findall(_without_accents(text)):
        if unspaced:
            yield from map("".join, pairwise(unspaced)) if len(unspaced) > 1 else unspaced
            continue
        parts = JOINT.split(word)
        if len(parts) > 1:
            yield word.casefold()
        yield from (part.casefold()[:STEM] for part in parts)


def letters(text: str) -> str:
    """What stays the same however a text was punctuated or marked up."""
    return re.sub(r"[\W_]+", "", text).casefold()


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFKD", text)))
