"""Tells additions to a Python test file from changes to what it already checks."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.gates.proof import Edit
from bot.verify.inspection.conftests import DEFINITIONS, acts_unasked, bound, is_docstring
from bot.verify.inspection.helpers import as_before

IMPORTS = (ast.Import, ast.ImportFrom)
IMPLICIT = re.compile(r"pytestmark|pytest_\w+|__test__|run|(setUp|tearDown|setup|teardown|assert[A-Z])\w*")
SKIP_MARK = re.compile(r"(pytest\.mark\.|unittest\.)?(skip|xfail|expectedFailure)")
DISARMS = re.compile(r"\b(skip|skipTest|xfail|importorskip|exit|_exit|setattr|patch|patch\.object)\(")


def python_edits(path: str, before: ast.Module, after: ast.Module) -> list[Edit]:
    return list(dict.fromkeys(_scope(path, before.body, after.body)))


def _scope(path: str, old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> Iterator[Edit]:
    """Compares two versions of a module or a class."""
    unmatched: dict[str, list[ast.stmt]] = {}
    for node in new:
        unmatched.setdefault(_key(node), []).append(node)
    for node in old:
        if is_docstring(node) or isinstance(node, (*IMPORTS, ast.Pass)):
            continue
        twins = unmatched.get(_key(node))
        twin = twins.pop(0) if twins else None
        if isinstance(node, ast.ClassDef) and isinstance(twin, ast.ClassDef):
            if not _extends([node.bases, node.decorator_list], [twin.bases, twin.decorator_list], tables=True):
                yield Edit(path, node.name)
            yield from _scope(path, node.body, twin.body)
        elif twin is None:
            yield Edit(path, _test_name(node), deleted=bool(_test_name(node)))
        elif not any(_extends(node, version, tables=True) for version in (twin, *as_before(node, twin))):
            yield Edit(path, _test_name(node))
    taken = {name for node in old if not isinstance(node, IMPORTS) for name in bound(node)}
    taken |= {name for node in old for name in _fixtures(node)}
    imported = _imports(old)
    for node in (node for nodes in unmatched.values() for node in nodes):
        if _overrides(node, taken, imported):
            yield Edit(path, _test_name(node))


def _key(node: ast.stmt) -> str:
    if isinstance(node, (*DEFINITIONS, ast.Assign, ast.AnnAssign)):
        return " ".join(bound(node))
    if isinstance(node, ast.If):
        return ast.dump(node.test)
    return type(node).__name__ if isinstance(node, ast.For | ast.With) else ast.dump(node)


def _test_name(node: ast.stmt) -> str:
    if isinstance(node, ast.ClassDef):
        return node.name if any(map(_test_name, node.body)) else ""
    return node.name if isinstance(node, DEFINITIONS) and node.name.startswith("test") else ""


def _fixtures(node: ast.AST) -> set[str]:
    """The fixtures that a test, or the tests of a class, ask for."""
    if isinstance(node, ast.ClassDef):
        return {name for child in node.body for name in _fixtures(child)}
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or not node.name.startswith("test"):
        return set()
    parameters = re.findall(r"\w+", " ".join(ast.unparse(decorator)[:200] for decorator in node.decorator_list))
    return {argument.arg for argument in node.args.args} - set(parameters)


def _imports(body: Sequence[ast.stmt]) -> dict[str, str]:
    """Where each imported name comes from."""
    return {
        name: f"{getattr(node, 'module', '')} {alias.name if alias.asname else name}"
        for node in body
        if isinstance(node, IMPORTS)
        for alias in node.names
        for name in bound(alias)
    }


def _overrides(node: ast.stmt, taken: set[str], imported: dict[str, str]) -> bool:
    """Whether a new statement of a module or a class changes what the old ones mean."""
    if isinstance(node, IMPORTS):
        return any(name in taken or imported.get(name, place) != place for name, place in _imports([node]).items())
    if not taken:
        return False
    if isinstance(node, ast.Expr):
        return bool(DISARMS.search(ast.unparse(node)))
    return acts_unasked(node) or any(
        name in taken or name in imported or IMPLICIT.fullmatch(name) or not name.isidentifier() for name in bound(node)
    )


def _extends(old: Any, new: Any, *, tables: bool) -> bool:
    """Whether `new` is `old` with more statements and, outside assertions, more rows in its tables."""
    if type(old) is not type(new):
        return False
    if isinstance(old, list):
        if old and isinstance(old[0], ast.stmt):
            return _block_extends(old, new)
        return len(old) == len(new) and all(_extends(a, b, tables=tables) for a, b in zip(old, new, strict=True))
    if not isinstance(old, ast.AST):
        return bool(old == new)
    if isinstance(old, ast.Assert | ast.Expr | ast.Return | ast.withitem | ast.ExceptHandler | ast.Compare):
        tables = False
    if tables and isinstance(old, ast.List | ast.Tuple | ast.Set | ast.Dict):
        rows = iter(_rows(new))
        return all(row in rows for row in _rows(old))
    if isinstance(old, ast.arguments):  # a test may ask for one more fixture
        return {arg.arg for arg in old.args} <= {arg.arg for arg in new.args} and not new.defaults[len(old.defaults) :]
    return all(_extends(*_field(old, new, field), tables=tables) for field in old._fields)


def _field(old: ast.AST, new: ast.AST, name: str) -> tuple[Any, Any]:
    """Both versions of a field, less what cannot weaken a test: annotations, messages, and a skip that is lifted."""
    before, after = getattr(old, name), getattr(new, name)
    is_message = name == "msg" and not (after and any(isinstance(part, ast.Call) for part in ast.walk(after)))
    if is_message or name in ("returns", "kind"):
        return None, None
    if name == "decorator_list":
        kept = set(map(ast.dump, after))
        return [mark for mark in before if ast.dump(mark) in kept or not SKIP_MARK.match(ast.unparse(mark))], after
    return before, after


def _rows(table: ast.List | ast.Tuple | ast.Set | ast.Dict) -> list[str]:
    if isinstance(table, ast.Dict):
        return [f"{key and ast.dump(key)}: {ast.dump(row)}" for key, row in zip(table.keys, table.values, strict=True)]
    return [ast.dump(row) for row in table.elts]


def _block_extends(old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> bool:
    waiting = [node for node in old if not is_docstring(node) and not isinstance(node, ast.Pass)]
    spoiled: set[str] = set()  # names that inserted statements have given other values
    for node in new:
        if not waiting:
            break
        if _extends(waiting[0], node, tables=True):
            if spoiled & _read(waiting.pop(0)):
                return False
            spoiled -= set(bound(node))
        elif _leaves(node) or (not isinstance(node, ast.With) and DISARMS.search(ast.unparse(node))):
            return False
        else:
            spoiled |= set(bound(node))
    return not waiting


def _read(node: ast.stmt) -> set[str]:
    named = (found for found in ast.walk(node) if isinstance(found, ast.Name | ast.Attribute | ast.Subscript))
    own = set(bound(node)) if isinstance(node, ast.For | ast.With) else set()
    return {ast.unparse(found) for found in named if isinstance(found.ctx, ast.Load)} - own


def _leaves(node: ast.AST) -> bool:
    if isinstance(node, ast.Return | ast.Continue | ast.Break | ast.Yield):
        return True
    return not isinstance(node, DEFINITIONS) and any(map(_leaves, ast.iter_child_nodes(node)))
