"""Takes from a fixed release only what concerns some failing tests: those tests, and the definitions they involve."""

import ast
import copy
import difflib
import functools
from pathlib import Path

IMPORTS = (ast.Import, ast.ImportFrom)


class Transplant:
    """Edits a copy of the buggy release in memory."""

    def __init__(self, buggy: Path, fixed: Path) -> None:
        self._buggy, self._fixed = buggy, fixed
        self._edited: dict[str, str] = {}

    def take_tests(self, test_ids: list[str]) -> set[str]:
        """Returns the names that they use."""
        used = set()
        for test_id in test_ids:
            path, *names = test_id.partition("[")[0].split("::")
            in_old_class = _find(self._text(path), names[0])
            self.take(path, ".".join(names) if in_old_class else names[0])
            used |= _uses(_find(self._upstream(path), ".".join(names)))
        return used

    def concerned(self, path: str, used: set[str]) -> list[str]:
        """The changed definitions that the tests name or, if they reach the file indirectly, all that changed."""
        old, new = _definitions(_parse(self._text(path))), _definitions(_parse(self._upstream(path)))
        changed = [
            name
            for name, node in new.items()
            if name in old and not isinstance(node, IMPORTS) and ast.dump(node) != ast.dump(old[name])
        ]
        return [name for name in changed if name in used] or changed

    def take(self, path: str, name: str) -> None:
        """Upstream's definition, and whatever it needs that is new or different there."""
        old, new = _find(self._text(path), name), _find(self._upstream(path), name)
        if not new or (old and (isinstance(new, IMPORTS) or ast.dump(old) == ast.dump(new))):
            return
        if isinstance(new, IMPORTS):
            self._take_import(path, name, new)
            return
        source = self._upstream(path).splitlines(keepends=True)[_span(new)]
        if old:
            self._splice(path, _span(old), source)
        else:
            outer = name.rpartition(".")[0]
            end = (_find(self._text(path), outer) if outer else _parse(self._text(path)).body[-1]).end_lineno
            self._splice(path, slice(end, end), ["\n" if outer else "\n\n", *source])
        for needed in sorted(_uses(new)):
            self.take(path, needed)

    def spoil(self, path: str, name: str) -> None:
        """A wrong change in the right place: negate the condition nearest to a statement that upstream changed."""
        old, new = _find(self._text(path), name), _find(self._upstream(path), name)
        kept = {ast.dump(node) for node in ast.walk(new)}
        statements = [node for node in ast.walk(old) if isinstance(node, ast.stmt) and not isinstance(node, ast.Expr)]
        changed = [node for node in statements if ast.dump(node) not in kept]
        line = min(changed, key=lambda node: node.end_lineno - node.lineno).lineno
        conditions = [node.test for node in statements if isinstance(node, ast.If)]
        condition = min(conditions, key=lambda node: abs(node.lineno - line))
        lines = [line.encode() for line in self._text(path).splitlines(keepends=True)[_span(condition)]]
        before, after = lines[0][: condition.col_offset].decode(), lines[-1][condition.end_col_offset :].decode()
        self._splice(path, _span(condition), [f"{before}not ({ast.unparse(condition)}){after}"])

    def patch(self) -> str:
        lines = []
        for path, text in self._edited.items():
            old = (self._buggy / path).read_text(encoding="utf-8")
            lines += difflib.unified_diff(old.splitlines(True), text.splitlines(True), f"a/{path}", f"b/{path}")
        return "".join(lines)

    def _take_import(self, path: str, name: str, statement: ast.Import | ast.ImportFrom) -> None:
        statement = copy.copy(statement)
        statement.names = [alias for alias in statement.names if (alias.asname or alias.name) == name]
        end = max(node.end_lineno for node in _parse(self._text(path)).body if isinstance(node, IMPORTS))
        self._splice(path, slice(end, end), [ast.unparse(statement) + "\n"])
        module = (getattr(statement, "module", None) or "").removeprefix(f"{Path(path).parent.name}.")
        if (self._buggy / (sibling := Path(path).with_name(f"{module}.py"))).exists():
            self.take(str(sibling), statement.names[0].name)

    def _splice(self, path: str, span: slice, source: list[str]) -> None:
        lines = self._text(path).splitlines(keepends=True)
        lines[span] = source
        self._edited[path] = "".join(lines)

    def _text(self, path: str) -> str:
        return self._edited.get(path) or (self._buggy / path).read_text(encoding="utf-8")

    def _upstream(self, path: str) -> str:
        return (self._fixed / path).read_text(encoding="utf-8")


def _definitions(scope: ast.Module | ast.ClassDef) -> dict[str, ast.stmt]:
    found = {}
    for node in scope.body:
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                found[name] = node
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                found[name] = node
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                found |= {alias.asname or alias.name: node for alias in aliases}
    return found


@functools.lru_cache(8)
def _parse(source: str) -> ast.Module:
    return ast.parse(source)


def _find(source: str, name: str) -> ast.stmt | None:
    """A name of the module, or Class.method."""
    top = _definitions(_parse(source))
    outer, _, inner = name.partition(".")
    return _definitions(top[outer]).get(inner) if inner and isinstance(top.get(outer), ast.ClassDef) else top.get(name)


def _uses(node: ast.AST) -> set[str]:
    attributes = [part for part in ast.walk(node) if isinstance(part, ast.Attribute)]
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    return names | {part.attr for part in attributes} | set(map(ast.unparse, attributes))


def _span(node: ast.stmt | ast.expr) -> slice:
    return slice(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1, node.end_lineno)
