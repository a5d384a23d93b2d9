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
    r"(?:\b(?:def|class|function)\s+|^(?:export )?(?:const|let|var)\s+|exports\.|^)([A-Za-z_$][\w$]*)(?=\s*[=(:{])",
    re.M,
)
# A call of somebody else's method, which the patch does not add by using it.
USES = re.compile(r"(?<=[\w)\]])(?<!self)(?<!this)\.[\w$]+\b(?!\s*(:|=[^=]))")
TOO_MANY_ARGUMENTS = re.compile(r"(\w+)\(\) takes .* positional arguments? but")
ASKS = re.compile(r"\b(typeof|assert\w*|expect)\b")
ASKS_BY_STRING = re.compile(
    r"""\b(hasattr|getattr|dir|vars|find_spec|signature|hasOwn\w*|toHaveProperty)\(|__all__|__dict__"""
    r"""|(?<=\.ok\()['"]\w+['"] in |(?<=expect\()['"]\w+['"] in """
)
READS = re.compile(
    r"\b(open|read_text|read_bytes|readFile\w*|exists\w*|is_?file|listdir|readdir\w*|stat(Sync)?|getsize)\("
    r"""|['"](git|grep|cat)['" ]"""
)
READS_IN_SHELL = re.compile(r"""(?:\b(?:grep|cat|wc|cmp)|(?:test|\[) -[efs])\b([^|;&)]*)""")
IMPORTS = re.compile(r"""\b(?:from|import|require)\b[^;\n]*""")
READS_CODE = re.compile(r"\bgetsource\w*\(|\.__code__")
MODULE_FILE = re.compile(r"(?<!dirname\()\b\w+\.__file__(?!.*parent)")
HOLDS_PATH = re.compile(r"""\s*(?:const |let )?(\w+) = (['"]|.*(Path|path\.|__dirname|__file__))""")
FRAME = re.compile(r"""([\w./@-]+\.\w+)(?::|", line )(\d+)""")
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
    return _block(lines, start)


def body(text: str, case: Case) -> str | None:
    lines = span(text, case)
    return "\n".join(text.splitlines()[lines.start : lines.stop]).strip() if lines else None


def _reached(text: str, case: Case) -> int:
    """How many lines of its file a test got through, up to the end of the statement that failed."""
    lines = text.splitlines()
    numbers = [int(number) for path, number in FRAME.findall(case.text) if f"/{case.file}".endswith(f"/{path}")]
    if not numbers or max(numbers) > len(lines):
        return len(lines)
    return _block(lines, max(numbers) - 1).stop


def _block(lines: Sequence[str], start: int) -> range:
    ends = re.compile(rf"\s{{0,{len(lines[start]) - len(lines[start].lstrip())}}}[^\s)}}#]")
    return range(start, next((index for index in range(start + 1, len(lines)) if ends.match(lines[index])), len(lines)))


def _asked_for(line: str, previous: str, *, python: bool) -> set[str]:
    """The names whose mere presence a line may test. In Python a missing attribute raises, so the failure tells."""
    if re.match(r"\s*try\b", previous):
        return set(WORD.findall(line))
    attributes = re.findall(r"\.([\w$]+)\b(?![(.])", line) if ASKS.search(line) and not python else []
    quoted = re.findall(r"""['"]([\w$]+)['"]""", line) if ASKS_BY_STRING.search(line) else []
    return {*attributes, *quoted}


class Sceptic:
    """Looks for reasons why a failure on the base shows no bug."""

    def __init__(
        self, fix: Sequence[File], tests: Sequence[File], product: Callable[[str], bool], folders: Collection[str]
    ) -> None:
        self.fix = fix
        self.tests = {file.path: file for file in tests}
        self.product = product  # whether a path is the base's own code, apart from its tests
        self.folders = folders

    def objection(self, case: Case, others: Sequence[Case]) -> str | None:
        """Why this failure on the base reproduces nothing. It completes "fails on the base only because ..."."""
        in_product = self._raised_in_product(case)
        for found in MISSING.finditer(case.text):
            name = self._added(found[1] or found[2])
            passed_on = name in self._test_words and name not in self._old_words and "getattr" in case.text
            if name and (not in_product or passed_on):
                return f"it cannot import or find `{name}`, a name that the patch adds"
        if not in_product and (called := TOO_MANY_ARGUMENTS.search(case.text)) and self._gains_parameter(called[1]):
            return f"it passes `{called[1]}` a parameter that the patch adds"
        if case.file and not case.name and not in_product:
            return "its file cannot be imported or collected there"
        if name := self._imported_unseen(case):
            return f"it cannot import or find `{name}`, a name that the patch adds"
        return self._probe(case, others)

    def was_written(self, case: Case) -> bool:
        """Whether the patch adds this test or changes its own lines."""
        file = self.tests.get(case.file)
        if file is None:
            return False
        whole = not file.before or case.name in ("", case.file, file.name)
        return file.before != file.after if whole else body(file.before, case) != body(file.after, case)

    def left_to_chance(self, case: Case) -> bool:
        file = self.tests.get(case.file)
        own = [body(file.after, case) or "", *file.new_lines().values()] if file else []
        return bool(
            CHANCE.search("\n".join([*own, *(line for file in self.fix for line in file.new_lines().values())]))
        )

    def _raised_in_product(self, case: Case) -> bool:
        frames = FRAME.findall(case.text)  # Python lists the innermost last, and Node first
        for frame, _ in reversed(frames) if any(path.endswith(".py") for path, _ in frames) else frames:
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
        return last if last in self._gained_words else None

    def _gains_parameter(self, function: str) -> bool:
        """An optional one. To lack `self`, or one that every caller passes, is a bug."""
        signature = re.compile(rf"def {function}\((.*?)\)(?: ->.*?)?:", re.S)
        return any(
            "".join(signature.findall(file.after)).count("=") > "".join(signature.findall(file.before)).count("=")
            for file in self.fix
        )

    def _imported_unseen(self, case: Case) -> str | None:
        """A new name that the test imports in a process whose error the results do not hold."""
        file = self.tests.get(case.file)
        if not file:
            return None
        own = body(file.after, case) or ""
        quoted = (text for _, text in re.findall(r"""(['"])(.*?)\1""", own) if re.match(r"(from|import) ", text))
        code = file.after if case.name == case.file else "\n".join(quoted)
        added = {name for fixed in self.fix for name in DEFINES.findall(fixed.after)} - self._old_words
        added |= {fixed.name.partition(".")[0] for fixed in self.fix if fixed.status == "added"}
        return min(added.intersection(WORD.findall(" ".join(IMPORTS.findall(code)))), default=None)

    def _probe(self, case: Case, others: Sequence[Case]) -> str | None:
        """A line of the test, or of what it may call, that looks at the patch instead of at behaviour."""
        for path, probes in self._probes.items():
            text = self.tests[path].after
            own = (path == case.file and span(text, case)) or range(0)
            foreign = [lines for other in others if other.file == path and (lines := span(text, other))]
            for index, what in probes.items():
                if index < _reached(text, case) if index in own else not any(index in lines for lines in foreign):
                    return what
        return None

    @cached_property
    def _probes(self) -> dict[str, dict[int, str]]:
        return {path: probes for path, file in self.tests.items() if (probes := self._probes_in(file))}

    def _probes_in(self, file: File) -> dict[int, str]:
        defined = {name for fixed in self.fix for name in DEFINES.findall(fixed.after)}
        subjects = {fixed.name: fixed.path for fixed in self.fix}  # and variables that hold their paths
        probes, lines, python = {}, file.after.splitlines(), file.path.endswith(".py")
        for index, line in file.new_lines().items():
            code = re.sub(r"\brequire\([^)]*\)", "", line)
            path = next((subjects[word] for word in re.findall(r"[\w.-]+", code) if word in subjects), "")
            path = path or next((subjects[word] for word in re.findall(r"\b(\w+)\.", code) if word in subjects), "")
            path = path or ("the source text" if MODULE_FILE.search(code) else "")
            asked = _asked_for(line, lines[index - 1], python=python) - self._old_words
            printed = defined.intersection(re.findall(r"(\w+)\.toString\(\)", code))
            searched = subjects.keys() & re.findall(r"[\w.-]+", " ".join(READS_IN_SHELL.findall(code)))
            if READS_CODE.search(code) or printed or searched or (path and READS.search(code)):
                probes[index] = f"it looks at {path or 'the source text'}, which the patch writes, not at behaviour"
            elif names := asked & (self._gained_words if "signature(" in line else defined):
                probes[index] = f"it looks for `{min(names)}`, a name that the patch adds"
            if path and (variable := HOLDS_PATH.match(line)):
                subjects[variable[1]] = path
        return probes

    @cached_property
    def _old_words(self) -> set[str]:
        return {word for file in self.fix for word in WORD.findall(file.before)}

    @cached_property
    def _gained_words(self) -> set[str]:
        before = Counter(word for file in self.fix for word in WORD.findall(USES.sub("", file.before)))
        after = Counter(word for file in self.fix for word in WORD.findall(USES.sub("", file.after)))
        return set(after - before)

    @cached_property
    def _test_words(self) -> set[str]:
        return {word for file in self.tests.values() for word in WORD.findall(file.after)}
