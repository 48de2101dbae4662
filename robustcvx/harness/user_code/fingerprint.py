"""A hash of the source that one of the user's functions depends on.

It covers the function, whatever it names in its own file, and the user's other files that any of
this imports. Comments, docstrings, layout, and other functions and constants don't count, so adding
a second idea to a file keeps the first one's results.
"""

import ast
import fnmatch
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from robustcvx.harness.config.grid import digest

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_IMPORTERS = {"import_module", "__import__"}
# These run a file that we don't work out, so any neighbour may be the one.
_LOADERS = {"spec_from_file_location", "SourceFileLoader", "run_path", "run_module"}
# Code that uses these can reach a function without naming it.
_REFLECTION = {"globals", "vars", "locals", "eval", "exec", "modules", "__subclasses__"}
# Calls that only build a value, and so can't change what another function does.
_PURE_CALL = re.compile(r"(np|numpy|math)\.(?!set|put|copyto|fill)\w+|dict|float|int|range|tuple")
_INSTALLED = {"site-packages", "dist-packages"}


class Fingerprint(NamedTuple):
    """What a function depends on.

    Attributes:
        code: A hash of the part of its own file that it needs.
        modules: What it imports, perhaps only once it is called.
        files: The user's own among those, and any that it may import by a computed name.
        imported: Their `hash_of_files`.
    """

    code: str
    modules: tuple[str, ...]
    files: tuple[Path, ...]
    imported: str

    @property
    def digest(self) -> str:
        return self.code + self.imported


def fingerprint(source: bytes, name: str, folder: Path) -> Fingerprint:
    """For the function of this name in a file with this source, whose neighbours are in folder."""
    statements = _needed(_statements(source), name)
    modules: dict[str, None] = {}
    files: dict[Path, None] = {}

    # Each piece of code, whether it is in the folder, and whether it is sure to be imported.
    pending = deque([(statements, True, True)])
    while pending:
        part, is_local, is_certain = pending.popleft()
        for pattern in _imported(part):
            is_named = is_certain and "*" not in pattern
            if is_named:
                modules[pattern] = None
            tops = [top := pattern.partition(".")[0]]
            if "*" in top:  # an editable library's computed names are for its own modules
                tops = _neighbours(top, folder, source) if is_local else []
            for path in (path for one in tops for path in _files_of(one, folder)):
                if path not in files:
                    files[path] = None
                    pending.append((_parsed(path), path.is_relative_to(folder), is_named))
    code = digest([ast.dump(statement) for statement in statements])
    return Fingerprint(code, tuple(modules), tuple(files), hash_of_files(files))


def hash_of_files(files: Iterable[Path]) -> str:
    """Of the code that they hold now, wherever they are."""
    return digest([ast.dump(statement) for path in files for statement in _parsed(path)])


def _statements(source: bytes) -> list[ast.stmt]:
    """What an import runs: no docstrings, and no `if __name__ == "__main__"`."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    return [
        statement
        for statement in tree.body
        if not isinstance(statement, ast.If)
        or statement.orelse
        or ast.unparse(statement.test) != "__name__ == '__main__'"
    ]


def _needed(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """All of a file's top level, but for the imports and definitions that nothing needed names."""
    parts = {part: _defines(part) for statement in statements for part in _split(statement)}
    names, needed = {name}, {part for part in parts if parts[part] is None}
    while True:
        names |= {used for part in needed for used in _names_in(part)}
        more = {part for part in parts if parts[part] in names or names & _REFLECTION} - needed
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
    match statement:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            calls = [node.func for node in ast.walk(statement) if isinstance(node, ast.Call)]
            return name if all(_PURE_CALL.fullmatch(ast.unparse(one)) for one in calls) else None
    return None


def _names_in(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute) and node.attr in _REFLECTION:
            yield node.attr


def _imported(statements: list[ast.stmt]) -> Iterator[str]:
    """The modules' names, with a * for each part that is computed."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    aliases = {node.asname: node.name for node in nodes if isinstance(node, ast.alias)}
    calls: dict[ast.AST, ast.Call] = {one.func: one for one in nodes if isinstance(one, ast.Call)}
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(str(module), _, 0):
                yield module
            case ast.Name(name) | ast.Attribute(_, name):
                function = aliases.get(name, name)
                if function in _IMPORTERS and (call := calls.get(node)):
                    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                    module, package, *_ = [*map(_pattern, arguments), "*", "*"]
                    yield package + module if module.startswith(".") else module
                elif function in _IMPORTERS | _LOADERS:
                    yield "*"


def _pattern(text: ast.expr) -> str:
    """What an expression is known to spell, with a * for each unknown part."""
    match text:
        case ast.Constant(str(known)) if re.fullmatch(r"[\w.-]+", known):
            return known
        case ast.JoinedStr(parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _pattern(left) + _pattern(right)
    return "*"


def _neighbours(pattern: str, folder: Path, source: bytes) -> list[str]:
    """The folder's modules and packages whose names fit, but for the file with this source."""
    names = {path.stem for path in folder.glob("*.py") if not _holds(path, source)}
    names |= {path.parent.name for path in folder.glob("[!.]*/*.py")}
    return sorted(fnmatch.filter(names, pattern))


def _holds(path: Path, source: bytes) -> bool:
    with suppress(OSError):
        return path.read_bytes() == source
    return False


def _files_of(module: str, folder: Path) -> list[Path]:
    """A neighbour's files, or those of any other module that is not in an installed package."""
    if module == "robustcvx" or module in sys.stdlib_module_names:
        return []
    files = [*folder.glob(f"{module}.py"), *(folder / module).rglob("*.py")]
    with suppress(ImportError, ValueError):
        if not files and (spec := find_spec(module)):
            places = map(Path, spec.submodule_search_locations or [f"{spec.origin}"])
            for place in (place for place in places if not _INSTALLED & set(place.parts)):
                files += [place] if place.suffix == ".py" else place.rglob("*.py")
    return sorted(files)


def _parsed(path: Path) -> list[ast.stmt]:
    try:
        return _statements(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return []  # importing it reports the mistake, and mending it changes the hash
