"""The relaxation that a method's table names: built in, or from the user's file."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from robustcvx import relaxations
from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.harness.config.option_types import Option, options_of
from robustcvx.harness.user_code.functions import UserFunction, is_reference
from robustcvx.relaxations import Relaxation

MOST_TRIED_COLUMNS = 50  # the check has no time limit, so a larger set isn't solved


def built_in_relaxations() -> dict[str, Callable[..., Any]]:
    """The sets that `robustcvx.relaxations` exports, by their names in snake case."""
    exported = {name: getattr(relaxations, name) for name in relaxations.__all__}
    return {
        re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower(): item
        for name, item in exported.items()
        if _is_relaxation(item) and item is not Relaxation
    }


def constructor_options(kind: type) -> list[str]:
    """The parameters that a relaxation's class takes by name."""
    parameters = inspect.signature(kind).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


@dataclass(frozen=True)
class WitnessSet:
    """A relaxation by name, with its parameters' values. Any process can build it from these."""

    name: str
    own: UserFunction | None
    values: dict[str, Any]

    @classmethod
    def find(cls, name: str, folder: Path) -> Self:
        """The set of this name, with no parameters bound."""
        if is_reference(name):
            return cls(name, UserFunction.find(name, folder), {})
        require_known("relaxation", [name], built_in_relaxations())
        return cls(name, None, {})

    @property
    def parameters(self) -> list[str]:
        """The names of the values that it takes."""
        source = self._source()
        if isinstance(source, type):
            return constructor_options(source)
        return list(source.parameters)

    @property
    def options(self) -> dict[str, Option]:
        """What is known of its parameters' types."""
        source = self._source()
        declaring = source if isinstance(source, type) else getattr(source._statement, "func", None)
        return options_of(declaring) if declaring else {}

    def bound(self, values: dict[str, Any]) -> Self:
        """The set with these values for its parameters."""
        require_known(f"{self.name} parameter", values, self.parameters)
        return replace(self, values=values)

    def build(self) -> Relaxation:
        """The relaxation itself."""
        source = self._source()
        if isinstance(source, type):
            try:
                inspect.signature(source).bind(**self.values)
            except TypeError as error:
                raise InputError(f"The relaxation {self.name} is {error}.") from None
        built: Relaxation = source(**self.values)
        return built

    def try_solving(self, d: int) -> None:
        """Raise for bad values, or for a set that is ill-formed in d dimensions."""
        relaxation = self.build()
        if self.own and d <= MOST_TRIED_COLUMNS:
            rows = np.random.default_rng(0).standard_normal((2 * d, d))
            relaxation.separate(rows, np.full(2 * d, 1 / (2 * d)), np.inf)

    def _source(self) -> Any:
        source = self.own.load() if self.own else built_in_relaxations()[self.name]
        if not _is_relaxation(source):
            raise InputError(f"{self.name} is not a relaxation. Put @rcx.Relaxation above it.")
        return source


def _is_relaxation(item: object) -> bool:
    return issubclass(item if isinstance(item, type) else type(item), Relaxation)
