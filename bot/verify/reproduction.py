"""Tells a test that fails because of a bug from one that fails only because the patch is not there."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from bot.gates.proof import Case
from bot.verify.trees import File, inside

WORD = re.compile(r"[A-Za-z_$][\w$]*")
MISSING = re.compile(
    r"""(?:cannot import name|No module named|NameError: name|unexpected keyword argument|does not have the attribute"""
    r"""|(?<!'NoneType' object )(?<!'(?:str|int)' object )(?<!'(?:list|dict)' object )has no attribute"""
    r"""|Cannot find (?:module|package)|an export named|Named export|Failed to (?:resolve import|load url)"""
    r"""|No such file or directory:|no such file or directory, \w+|can't open file) ['"]?([^'"\s]+)"""
    r"""|([\w$]+)\)? is not (?:a function|a constructor|defined)"""
)
DEFINES = re.compile(
    r"(?:\b(?:def|class|function|const|let|var)\s+|exports\.|^)([A-Za-z_$][\w$]*)(?=\s*[=(:{]|\s+extends)", re.M
)
ASKS_FOR_NAME = re.compile(
    r"\b(hasattr|getattr|dir|vars|find_spec|typeof|hasOwn\w*|toHaveProperty|toBeDefined|keys)\b|__all__|__dict__"
)
READS = re.compile(r"\b(open|read_text|read_bytes|readFile\w*|exists\w*|is_?file|listdir|readdir\w*|stat\w*)\(")
READS_CODE = re.compile(r"\bgetsource\w*\(|\.__code__|\.__doc__|\b(open|Path)\(\w[\w.]*\.__file__\)(\.read|\s+as)")
FRAME = re.compile(r"""([\w./@-]+\.\w+)(?::\d+|", line \d+)""")
CHANCE = re.compile(
    r"random|uuid|secrets\.|\bhash\(|getpid|\.pid\b|\btime(_ns)?\(|\bnow\(|perf_counter|hrtime|[Tt]hread"
)


def span(text: str, case: Case) -> range | None:
    """The lines of a test in its file, judged by indentation."""
    lines, start = text.splitlines(), -1
    python = case.file.endswith(".py")
    name = re.sub(r" #\d+$", "", case.name)
    for title in name.partition("[")[0].split("::") if python else name.split(" > "):
        pattern = re.compile(rf"(def|class) {re.escape(title)}\b" if python else rf"""['"`]{re.escape(title)}['"`]""")
        start = next((index for index in range(start + 1, len(lines)) if pattern.search(lines[index])), -1)
        if start < 0:
            return None
    ends = re.compile(rf"\s{{0,{len(lines[start]) - len(lines[start].lstrip())}}}[^\s)}}#]")
    return range(start, next((index for index in range(start + 1, len(lines)) if ends.match(lines[index])), len(lines)))


def body(text: str, case: Case) -> str | None:
    lines = span(text, case)
    return "\n".join(text.splitlines()[lines.start : lines.stop]).strip() if lines else None


class Judge:
    def __init__(
        self, fix: Sequence[File], tests: Sequence[File], product: Callable[[str], bool], folders: Collection[str]
    ) -> None:
        self.fix = fix
        self.tests = {file.path: file for file in tests}
        self.product = product  # whether a path is the base's own code, apart from its tests
        self.folders = folders

    def objection(self, case: Case, others: Sequence[Case]) -> str | None:
        """Why this failure on the base reproduces nothing. It completes "fails on the base only because ..."."""
        if not case.file and not case.name:
            return None
        in_product = self._raised_in_product(case)
        for found in MISSING.finditer(case.text):
            name = self._added(found[1] or found[2])
            if name and (not in_product or (name not in self._old_words and name in self._test_words)):
                return f"it cannot import or find `{name}`, a name that the patch adds"
        if case.file and not case.name and not in_product:
            return "its file cannot be imported or collected there"
        return self._probe(case, others)

    def left_to_chance(self, case: Case) -> bool:
        file = self.tests.get(case.file)
        own = [body(file.after, case) or "", *file.new_lines().values()] if file else []
        return bool(
            CHANCE.search("\n".join([*own, *(line for file in self.fix for line in file.new_lines().values())]))
        )

    def _raised_in_product(self, case: Case) -> bool:
        frames = FRAME.findall(case.text)
        for frame in reversed(frames) if case.file.endswith(".py") else frames:
            for path in (inside(folder, frame) for folder in {*self.folders, "."}):
                if path == case.file or path in self.tests:
                    return False
                if self.product(path):
                    return True
        return False

    def _added(self, missing: str) -> str | None:
        """The name or file that was not found, if the patch brings it."""
        last = missing.rpartition("/")[2]
        names = {last, last.rpartition(".")[2], last.partition(".")[0]} - {"js", "py", "ts", "txt", "json", ""}
        new_files = (file.path for file in self.fix if file.status == "added")
        parts = {name for path in new_files for part in path.split("/") for name in (part, part.partition(".")[0])}
        if found := names & parts:
            return max(found, key=len)
        return last if self._new_words[last] > self._old_words[last] else None

    def _probe(self, case: Case, others: Sequence[Case]) -> str | None:
        """A line of the test, or of what it may call, that looks at the patch instead of at behaviour."""
        for path, probes in self._probes.items():
            text = self.tests[path].after
            own = (path == case.file and span(text, case)) or range(0)
            foreign = [lines for other in others if other.file == path and (lines := span(text, other))]
            for index, what in probes.items():
                if index in own or not any(index in lines for lines in foreign):
                    return what
        return None

    @cached_property
    def _probes(self) -> dict[str, dict[int, str]]:
        return {path: probes for path, file in self.tests.items() if (probes := self._probes_in(file))}

    def _probes_in(self, file: File) -> dict[int, str]:
        defined = {name for fixed in self.fix for name in DEFINES.findall(fixed.after)} - set(self._old_words)
        subjects = {fixed.name: fixed.path for fixed in self.fix}  # and variables that hold their paths
        probes, previous = {}, ""
        for index, line in file.new_lines().items():
            code = re.sub(r"\brequire\([^)]*\)", "", line)
            path = next((subjects[name] for name in subjects if re.search(rf"(?<![\w.]){re.escape(name)}\b", code)), "")
            names = sorted(defined.intersection(WORD.findall(line)))
            asked = [
                name
                for name in names
                if re.search(rf"""\.{re.escape(name)}\b(?![(.])|['"]{re.escape(name)}['"] in \w+[,)]""", line)
            ]
            if READS_CODE.search(line) or (path and READS.search(line)):
                probes[index] = (
                    f"it looks at {path or 'the source text'}, which the patch writes, instead of at behaviour"
                )
            elif names and (ASKS_FOR_NAME.search(line) or previous == "try:" or (asked and "assert" in line)):
                probes[index] = f"it looks for `{names[0]}`, a name that the patch adds"
            if path and (variable := re.match(r"\s*(?:const |let )?(\w+) = .*(Path|path|__dirname|^[^(]*$)", line)):
                subjects[variable[1]] = path
            previous = line.strip()
        return probes

    @cached_property
    def _old_words(self) -> Counter[str]:
        return Counter(word for file in self.fix for word in WORD.findall(file.before))

    @cached_property
    def _new_words(self) -> Counter[str]:
        return Counter(word for file in self.fix for word in WORD.findall(file.after))

    @cached_property
    def _test_words(self) -> set[str]:
        return {word for file in self.tests.values() for word in WORD.findall(file.after)}
