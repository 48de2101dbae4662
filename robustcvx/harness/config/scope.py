"""The values of one grid point's settings, some of which are formulas of the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from robustcvx.core.errors import InputError, unknown_name
from robustcvx.datasets.located import located
from robustcvx.harness.config.formulas import CONSTANTS, FUNCTIONS, evaluate, names_in
from robustcvx.harness.config.option_types import Kind, Option, in_its_type

UNKNOWN_EPS = "unknown"  # TOML has no None
SHAPE = ("n", "d")
_UNDECLARED = Option()


class WrittenSettings(NamedTuple):
    """Settings as they were written, and what is known of the options that they are for."""

    written: Mapping[str, Any]
    options: Mapping[str, Option]

    def kind(self, key: str) -> Kind:
        return self.options.get(key, _UNDECLARED).kind

    def typed(self) -> dict[str, Any]:
        """With each number in its option's type, and formulas left as they are."""
        return {key: in_its_type(value, self.kind(key)) for key, value in self.written.items()}

    def may_be_formula(self, key: str) -> bool:
        value = self.written[key]
        is_text = self.kind(key) is Kind.TEXT or (key, value) == ("eps", UNKNOWN_EPS)
        return isinstance(value, str) and not is_text


@dataclass
class Scope:
    """Tables by their owners' names, such as "data" and "attack".

    A name in a formula is another key of its own table, or else of the first table that has it.
    Failing that it is an option's default, the data's n or d, or a constant.

    Attributes:
        tables: By owner.
        shape: Finds the (n, d) of a law that doesn't have them as options, from those it has.
        formulas: By owner and key, those that have been worked out.
    """

    tables: dict[str, WrittenSettings]
    shape: Callable[[dict[str, Any]], tuple[int, int]]
    formulas: dict[tuple[str, str], str] = field(default_factory=dict)
    _found: dict[tuple[str, str], Any] = field(default_factory=dict)
    _pending: list[tuple[str, str]] = field(default_factory=list)

    def with_tables(self, tables: dict[str, WrittenSettings]) -> Self:
        """A scope in which further tables see these."""
        return type(self)(self.tables | tables, self.shape, _found=dict(self._found))

    def values(self, owner: str) -> dict[str, Any]:
        """A table with its formulas worked out, and each number in its option's type."""
        keys = [key for key in self.tables[owner].written if (owner, key) not in self._pending]
        return {key: self._value(owner, key) for key in keys}

    def formulas_in(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """The formulas worked out so far, by their keys in this flat table from `merged`."""
        return {
            f"{owner}.{key}" if f"{owner}.{key}" in settings else key: formula
            for (owner, key), formula in self.formulas.items()
        }

    def _value(self, owner: str, key: str) -> Any:
        table, place = self.tables[owner], (owner, key)
        written, kind = table.written[key], table.kind(key)
        if not isinstance(written, str):
            return in_its_type(written, kind)
        if place in self._found:
            return self._found[place]
        if not (table.may_be_formula(key) and self._is_formula(written, kind, place)):
            return written
        if place in self._pending:
            raise _circular([name for _, name in self._pending[self._pending.index(place) :]])
        self._pending.append(place)
        with located(f'{key} = "{written}"'):
            number = evaluate(written, lambda name: self._number(name, place))
        self._pending.pop()
        is_whole = kind is Kind.WHOLE or (kind is not Kind.REAL and number.is_integer())
        self._found[place] = FUNCTIONS["round"](number) if is_whole else number
        self.formulas[place] = written
        return self._found[place]

    def _is_formula(self, text: str, kind: Kind, place: tuple[str, str]) -> bool:
        """Where text is allowed too, "top-k" and "data/a" stay text, but "2 * dd" is a mistake."""
        if kind is not Kind.UNKNOWN:
            return True
        names = names_in(text)
        if names is None:
            return False
        if any(sign in text for sign in "*^(") or ("/" in text and not names):
            return True
        return bool(names) and all(name in SHAPE or self._place(name, place) for name in names)

    def _place(self, name: str, origin: tuple[str, str]) -> tuple[str, str] | None:
        """The (owner, key) that a name means in the formula at `origin`."""
        owner, _, key = name.rpartition(".")
        owners = [owner] if owner else [origin[0], *self.tables]
        others = [(o, self.tables[o]) for o in owners if o in self.tables and (o, key) != origin]
        written = [o for o, table in others if key in table.written]
        by_default = [o for o, t in others if _is_number(t.options.get(key, _UNDECLARED).default)]
        return next(((o, key) for o in written + by_default), None)

    def _number(self, name: str, origin: tuple[str, str]) -> float:
        if place := self._place(name, origin):
            table, key = self.tables[place[0]], place[1]
            value = self._value(*place) if key in table.written else table.options[key].default
            if not _is_number(value):
                raise InputError(f"{name} is {value!r}, not a number.")
            return float(value)
        if name == origin[1] and origin[0] == "data":
            raise _circular([name])
        if name in SHAPE:
            return float(self.shape(self.values("data"))[SHAPE.index(name)])
        if name in CONSTANTS:
            return CONSTANTS[name]
        keys = {key for table in self.tables.values() for key in table.written}
        raise unknown_name("name", name, {*SHAPE, *(k for k in keys if self._place(k, origin))})


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _circular(names: list[str]) -> InputError:
    return InputError(f"It depends on itself: {' → '.join([*names, names[0]])}.")
