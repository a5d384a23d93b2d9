"""Tells additions from changes in any file of tests or data, by its lines and their brackets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bot.gates.proof import Edit
from bot.verify.runners.suites import JAVASCRIPT
from bot.verify.trees import File

STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
PATTERN = r"(?<=[(,=] )/(?![/*])(?:\\.|[^/\\\n])+/|(?<=\()/(?![/*])(?:\\.|[^/\\\n])+/"
TOKEN = re.compile(rf"{STRING}|{PATTERN}|//.*|/\*[\s\S]*?\*/|[\w.]+|[^\s,;]|\n")
IMPORT = re.compile(r"""^(import\s[^;'"]*|(const|let|var)\s[^=;]*=\s*require\()['"][^'"]+['"]\)?;?[ \t\r]*$""", re.M)
KEYWORDS = {"import", "from", "as", "type", "const", "let", "var", "require"}
TITLE = re.compile(r"""^(?:await )?(?:t\.)?(?:test|it)(?:\.\w+)? \( ['"`]""")
ASSERTS = re.compile(r"^(await )?(t\.)?(assert|expect)|\.should\b")
LEAVES = re.compile(r"^(if \(.*\) )?(\{ )?(return|continue|break)\b")
DISARMS = re.compile(
    r"^(if|while) \(.*\)$|^(assert|expect)[\w.]* = |^(before|after)(Each|All)? \(|^(vi|jest)\.mock \(|^[)\]}]"
)
DEEPEST = 100


@dataclass
class Line:
    """A line without layout or comments. One that opens a bracket holds the lines up to its closing one."""

    tokens: list[str]
    inner: list["Line"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def title(self) -> str:
        title = self.tokens[self.tokens.index("(") + 1][1:-1] if TITLE.search(self.text) else ""
        return "" if "\\" in title or "$" in title else title


def line_edits(file: File, *, code: bool) -> list[Edit]:
    old, new = (_parse(_tokens(text, file.path, code=code)) for text in (file.before, file.after))
    gone = sorted(set(_titles(old)) - set(_titles(new)))
    edits = [Edit(file.path, title, deleted=True) for title in gone]
    edits += [Edit(file.path, title) for title in _changed(old, new, "", code=code) if title not in gone]
    if any(re.search(rf"\b{name}\b", file.after) for name, _ in _imports(file.before) - _imports(file.after)):
        edits.append(Edit(file.path))
    return list(dict.fromkeys(edits))


def _imports(text: str) -> set[tuple[str, str]]:
    """Each imported name with where it comes from."""
    found = (re.split(r"""['"]""", statement[0]) for statement in IMPORT.finditer(text))
    return {(name, source) for names, source, *_ in found for name in set(re.findall(r"\w+", names)) - KEYWORDS}


def _tokens(text: str, path: str, *, code: bool) -> Iterator[str]:
    """What a formatter leaves alone: neither comments, the kind of quotes, nor line breaks among arguments."""
    text = re.sub(r"(?m)^[ \t]*#(?!!).*", "", text) if path.endswith((".sh", ".bash", ".rb")) else text
    javascript, brackets = path.endswith(JAVASCRIPT), [""]
    for token in TOKEN.findall(IMPORT.sub("", text) if code else text):
        if token in ("(", "[", "{"):
            brackets.append(token)
        elif token in (")", "]", "}") and brackets[1:]:
            brackets.pop()
        if javascript and len(token) > 1 and token[0] in "'\"":
            yield '"' + re.sub(r"""\\(['"])""", r"\1", token[1:-1]) + '"'
        elif not (code and token.startswith(("//", "/*"))) and not (javascript and token + brackets[-1] == "\n("):
            yield token
    yield "\n"


def _parse(words: Iterable[str]) -> list[Line]:
    root = Line([])
    opened, tokens, depth = [(root, -1)], [], 0
    for token in words:
        if token != "\n":
            tokens.append(token)
        elif tokens:
            line, start = Line(tokens), depth
            opened[-1][0].inner.append(line)
            depth = max(0, depth + sum((word in "([{") - (word in ")]}") for word in tokens))
            if depth > start and len(opened) < DEEPEST:
                opened.append((line, start))
            while depth <= opened[-1][1]:
                opened.pop()
            tokens = []
    return root.inner


def _titles(lines: Sequence[Line]) -> Iterator[str]:
    for line in lines:
        yield from filter(None, [line.title])
        yield from _titles(line.inner)


def _changed(old: Sequence[Line], new: Sequence[Line], test: str, *, code: bool) -> Iterator[str]:
    """The titles of the tests that changed, with an empty one for a change outside any test."""
    position = 0
    for line in old:
        title = line.title or test
        candidates = (index for index in range(position, len(new)) if _same(line, new[index]))
        match = next(candidates, None)
        if match is None:
            yield title
            continue
        if inner := _inner_changes(line, new[match], title, code=code):
            # An inserted block may begin just like the old one.
            intact = next((i for i in candidates if not _inner_changes(line, new[i], title, code=code)), None)
            match, inner = (match, inner) if intact is None else (intact, [])
        yield from inner
        if code and any(map(_disarms, new[position:match])):
            yield test
        position = match + 1


def _inner_changes(old: Line, new: Line, test: str, *, code: bool) -> list[str]:
    if old.inner == new.inner:
        return []
    return [test] if ASSERTS.search(old.text) else list(_changed(old.inner, new.inner, test, code=code))


def _same(old: Line, new: Line) -> bool:
    """A skip may be lifted, and rows may join a table that stands on one line."""
    if new.tokens in (old.tokens, [old.tokens[0].removesuffix(".skip"), *old.tokens[1:]]):
        return True
    if "[" not in old.tokens or old.tokens[0] != new.tokens[0] or ASSERTS.search(old.text):
        return False
    start, end = old.tokens.index("[") + 1, "".join(word[0] for word in old.tokens).rfind("]") - len(old.tokens)
    tokens = iter(new.tokens)
    framed = old.tokens[:start] == new.tokens[:start] and old.tokens[end:] == new.tokens[end:]
    return framed and not re.search(r"\b(assert|expect)\b", old.text) and all(word in tokens for word in old.tokens)


def _disarms(line: Line) -> bool:
    """Whether an inserted line can keep those after it from checking anything."""
    branch = line.tokens[0] in ("if", "try", "{")
    return bool(LEAVES.search(line.text) or DISARMS.search(line.text)) or (
        branch and any(LEAVES.search(inner.text) for inner in line.inner)
    )
