"""A helper of the tests may gain optional parameters, since those who called it before do not pass them."""

import ast
import copy
import re
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
JUDGES = re.compile(r"assert|approx|raises|isclose")


def as_before(old: ast.stmt, new: ast.stmt) -> Iterator[ast.stmt]:
    """The new helper as its old callers see it. A new parameter either takes a constant's place, or is handed on."""
    if not (isinstance(old, FUNCTIONS) and isinstance(new, FUNCTIONS)):
        return
    if new.name.startswith("test") or JUDGES.search(ast.unparse(new)):
        return
    known, defaults = _defaults(old.args), _defaults(new.args)
    if any(name not in defaults or ast.dump(defaults[name]) != ast.dump(value) for name, value in known.items()):
        return
    used = {node.arg for node in ast.walk(old.args) if isinstance(node, ast.arg)}
    if fresh := {name: value for name, value in defaults.items() if name not in used}:
        version = _Defaulting(fresh, {ast.dump(node) for node in ast.walk(old)}).visit(copy.deepcopy(new))
        version.args = old.args
        yield version


def _defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    pairs = [
        *zip(reversed(arguments.args), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        (arguments.kwarg, ast.Dict([], [])),
    ]
    return {parameter.arg: value for parameter, value in pairs if parameter and value}


class _Defaulting(ast.NodeTransformer):
    def __init__(self, fresh: dict[str, ast.expr], old_parts: set[str]) -> None:
        self.fresh = fresh
        self.handed_on = {name for name, value in fresh.items() if ast.dump(value) not in old_parts}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.fresh.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        node.args = [value for value in node.args if self._stays(value)]
        node.keywords = [keyword for keyword in node.keywords if self._stays(keyword.value)]
        return self.generic_visit(node)

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        node.keys = [key for key, value in zip(node.keys, node.values, strict=True) if self._stays(value)]
        node.values = list(filter(self._stays, node.values))
        return self.generic_visit(node)

    def _stays(self, value: ast.expr) -> bool:
        return not (isinstance(value, ast.Name) and value.id in self.handed_on)
