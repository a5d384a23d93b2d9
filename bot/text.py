"""Small pieces of text handling that many parts share."""

import hashlib
import re


def clip(text: str, limit: int) -> str:
    """The head and the tail of a long text; the tail gets more, since that is where errors and totals are."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[head - limit :]}"


def headline(text: str, limit: int = 72) -> str:
    line = " ".join(text.strip().partition("\n")[0].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def tagged(tag: str, text: str) -> str:
    """Text for a prompt, between tags that it cannot close."""
    return "<{0}>\n{1}\n</{0}>".format(tag, re.sub(rf"<(\s*/\s*{tag})", r"&lt;\1", text.strip(), flags=re.IGNORECASE))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def fingerprint(data: str | bytes, length: int = 16) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else data.encode(errors="replace")).hexdigest()[:length]


def tail(output: str, size: int = 2000) -> str:
    output = output.strip()
    return output if len(output) <= size else "…" + output[-size:]
