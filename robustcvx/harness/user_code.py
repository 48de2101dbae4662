"""Functions from the user's own files, named as "file.py:function"."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError, unknown_name
from robustcvx.harness.grid import digest


@dataclass(frozen=True)
class UserFunction:
    """Where a function is, so that any process can load it, and a hash of its file."""

    path: Path
    name: str
    source_hash: str

    @classmethod
    def find(cls, reference: str, folder: Path) -> Self:
        """The function that a config in this folder means. Its file is imported, as a check."""
        file, _, name = reference.rpartition(":")
        if not file.endswith(".py"):
            raise InputError(f"Name your own function as 'file.py:function'; got {reference!r}.")
        path = (folder / file).resolve()
        if not path.is_file():
            raise unknown_name("file", file, (other.name for other in folder.glob("*.py")))
        found = cls(path, name, digest(path.read_bytes().hex()))
        found.load()
        return found

    def load(self) -> Callable[..., Any]:
        """The function. Its file is imported once a process."""
        module = _import_file(self.path, self.source_hash)
        functions: dict[str, Callable[..., Any]] = dict(inspect.getmembers(module, callable))
        require_known(f"function in {self.path.name}", [self.name], functions)
        return functions[self.name]

    def declares(self, option: str) -> bool:
        """Whether the function has a parameter of this name."""
        return option in inspect.signature(self.load()).parameters

    def accepts(self, option: str) -> bool:
        """Whether the function can be given this option, by name or through **options."""
        parameters = inspect.signature(self.load()).parameters.values()
        return self.declares(option) or any(p.kind == p.VAR_KEYWORD for p in parameters)

    def check_call(self, options: Iterable[str]) -> None:
        """Raise unless it can be called with X, eps and these options."""
        signature = inspect.signature(self.load())
        refused = [option for option in options if not self.accepts(option)]
        require_known(f"{self.name} option", refused, list(signature.parameters)[2:])
        try:
            signature.bind("X", "eps", **dict.fromkeys(options))
        except TypeError as error:
            raise InputError(f"Can't call {self.name}(X, eps, **options): {error}.") from None


def describe_failure(error: BaseException, path: Path | None) -> str:
    """An exception in one line, with the last line of the user's file that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename) == path]
    where = f" ({path.name}, line {lines[-1]})" if path and lines else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{where}"


@cache
def _import_file(path: Path, source_hash: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{path.stem}_{source_hash}", path)
    assert spec is not None  # the suffix is .py
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import its neighbours
    try:
        # Not through the loader, whose cached bytecode misses an edit made within a second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Can't import {path.name}. {describe_failure(error, path)}") from None
    return module
