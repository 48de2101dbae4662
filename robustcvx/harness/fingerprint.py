"""A hash of the source that one of the user's functions depends on.

It covers the function, whatever it names in its own file, and the neighbouring files that any of
this imports. Comments, layout and other functions don't count, so adding a second idea to a file
keeps the first one's results.
"""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from robustcvx.harness.grid import digest

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
# Code that uses these can reach a function without naming it.
_REFLECTION = {"globals", "vars", "locals", "eval", "exec", "modules", "__subclasses__"}


class Fingerprint(NamedTuple):
    """The hash, and the modules that the code imports, perhaps only once it is called."""

    digest: str
    modules: tuple[str, ...]


def fingerprint(source: bytes, name: str, folder: Path) -> Fingerprint:
    """For the function of this name in a file with this source, whose neighbours are in folder."""
    statements = _needed(ast.parse(source).body, name)
    code, seen = [ast.dump(statement) for statement in statements], set()
    pending = list(statements)
    modules: dict[str, None] = {}
    while pending:
        for module in _imported(pending.pop()):
            modules[module] = None
            for path in _files_of(module.partition(".")[0], folder):
                if path not in seen:
                    seen.add(path)
                    body = _parsed(path)
                    code += map(ast.dump, body)
                    pending += body
    return Fingerprint(digest(code), tuple(modules))


def _needed(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """All of a file's top level, but for the imports and definitions that nothing needed names."""
    parts = [part for statement in statements for part in _split(statement)]
    names, needed = {name}, {part for part in parts if _defines(part) is None}
    while True:
        names |= {used for part in needed for used in _names_in(part)}
        more = {part for part in parts if _defines(part) in names or names & _REFLECTION} - needed
        if not more:
            return [part for part in parts if part in needed]
        needed |= more


def _split(statement: ast.stmt) -> list[ast.stmt]:
    """An import of several names as one import each."""
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [a], statement.level) for a in statement.names]
    return [statement]


def _defines(statement: ast.stmt) -> str | None:
    """The one name that a statement binds, or None if it may do more than that."""
    if isinstance(statement, _IMPORTS) and (alias := statement.names[0]).name != "*":
        return alias.asname or alias.name.partition(".")[0]
    if isinstance(statement, _DEFINITIONS):  # a decorator may put it in a registry
        is_plain = all(ast.unparse(one).endswith("Relaxation") for one in statement.decorator_list)
        return statement.name if is_plain else None
    return None


def _names_in(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute) and node.attr in _REFLECTION:
            yield node.attr


def _imported(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _files_of(module: str, folder: Path) -> list[Path]:
    """A neighbour's files. Our own package may lie beside a config, and has its own version."""
    if module == "robustcvx":
        return []
    return sorted([*folder.glob(f"{module}.py"), *(folder / module).rglob("*.py")])


def _parsed(path: Path) -> list[ast.stmt]:
    try:
        return ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError):
        return []  # importing it reports the mistake, and mending it changes the hash
