"""A conftest may gain fixtures and what they need, and nothing that acts on tests by itself."""

import ast
import re
from collections.abc import Iterator

from bot.verify.trees import File

HOOK = re.compile(r"pytest_\w+|pytestmark|collect_ignore\w*|\*")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def bound(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds in its own scope, with attributes and items as they are written."""
    if isinstance(node, DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield ast.unparse(node)
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from bound(child)


def acts_unasked(node: ast.stmt) -> bool:
    return isinstance(node, DEFINITIONS) and any(
        re.search(r"autouse=(?!False)|hookimpl|atexit", ast.unparse(decorator)) for decorator in node.decorator_list
    )


def added_hook(file: File) -> str | None:
    """What the new version does beyond offering fixtures, if anything."""
    before, after = parse(file.before), parse(file.after)
    if before is None or after is None:
        return "it is not valid Python"
    old, new = ({ast.dump(node): node for node in module.body} for module in (before, after))
    for node in [*(new[key] for key in new if key not in old), *(old[key] for key in old if key not in new)]:
        names = list(bound(node))
        if hook := next(filter(HOOK.fullmatch, names), None):
            return f"the hook `{hook}`"
        if acts_unasked(node):
            return f"the autouse fixture `{names[0]}`"
        declares = isinstance(node, (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign))
        if not is_docstring(node) and not (declares and all(name.isidentifier() for name in names)):
            return f"`{ast.unparse(node).splitlines()[0][:80]}` runs at start-up"
    return None
