"""Families of attacks: for each, a map from a standard Gaussian vector to an attack's options.

So one optimiser serves all of them with no bounds, and N(0, I) is a sensible first guess.
"""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
import tomlkit
from pydantic_core import to_jsonable_python

from robustcvx.core.arrays import Array
from robustcvx.datasets.dataset import Choice, find_attack
from robustcvx.datasets.options import name_and_options, option_schemas

DIGITS = 3  # an attack is rounded before it is tried, so that the printed one is the one measured
MULTIPLES = (0, 0.25, 0.5, 0.75, 1, 1.4, 2, 4, 30)  # of a default, for an option with no range

LENGTHS = ("position", "offset", "quantiles", "distance")

Quantile: TypeAlias = Callable[[float], Any]  # an option's value at each level from 0 to 1


class Attack(dict[str, Any]):
    """An attack's "name" and options, for `contaminated`. It prints as a line of a config."""

    def __str__(self) -> str:
        table = tomlkit.inline_table()
        for key, given in self.items():
            value = (
                _reference(given) if callable(given) else to_jsonable_python(given, fallback=_plain)
            )
            if value is not None:  # TOML has no None
                table[key] = [value] if isinstance(value, list) else value  # or it would be an axis
        return f"attack = {{ {table.as_string()[1:-1]} }}"


@dataclass(frozen=True, eq=False)
class Family:
    """An attack, and the options of it that are searched.

    Attributes:
        fixed: Its "name", and the options that are not searched.
        free: For each other option its quantile function, or a list of them if it is a list.
        weight: In proportion to the random draws that it gets.
        default: The point nearest to the options' defaults, if that is a place to start.
    """

    fixed: Mapping[str, Any]
    free: Mapping[str, Quantile | list[Quantile]]
    weight: float
    default: Array | None = None

    @cached_property
    def coordinates(self) -> list[tuple[str, int]]:
        """For each coordinate of a point, its option and its place in that option's list."""
        sizes = {key: len(one) if isinstance(one, list) else 1 for key, one in self.free.items()}
        return [(key, place) for key, size in sizes.items() for place in range(size)]

    @cached_property
    def is_strength(self) -> list[bool]:
        """The coordinates that make the attack stronger: its lengths, or else its first."""
        flags = [key in LENGTHS for key, _ in self.coordinates]
        return flags if any(flags) else [index == 0 for index in range(len(flags))]

    def at(self, point: Array) -> Attack:
        """The attack at a point."""
        levels = map(NormalDist().cdf, point)
        attack = Attack(self.fixed)
        for key, one in self.free.items():
            if isinstance(one, list):
                attack[key] = [quantile(next(levels)) for quantile in one]
            else:
                attack[key] = one(next(levels))
        return attack


def between(*values: float) -> Quantile:
    """A number that is as likely to lie between any two neighbours among these."""
    knots = np.linspace(0, 1, len(values)), sorted(values)
    return lambda level: _rounded(np.interp(level, *knots))


def around(typical: float, shift: float = 0.0) -> Quantile:
    """A length: within 1.35 times the typical one in two draws of three, and with very long tails.

    A `shift` moves the least value from 0 to that share of the typical one.
    """

    def quantile(level: float) -> float:
        z = NormalDist().inv_cdf(min(max(level, 1e-5), 1 - 1e-5))
        return _rounded(typical * (shift + (1 - shift) * math.exp(0.22 * z + 0.08 * z**3)))

    return quantile


def whole(quantile: Quantile) -> Quantile:
    """The nearest whole number."""
    return lambda level: round(quantile(level))


def one_of(*choices: Any) -> Quantile:
    """Each choice is as likely."""
    return lambda level: choices[min(int(level * len(choices)), len(choices) - 1)]


def family_of(written: Choice | Mapping[str, Any], d: int, weight: float) -> Family:
    """Any attack as a family, in which the options that are not given are searched.

    Their ranges come from the annotations and the defaults.
    """
    name, given = name_and_options("attack", written)
    attack = find_attack(name)
    parameters = inspect.signature(attack).parameters
    free, default = {}, []
    for key, schema in option_schemas(attack).items():
        usual = parameters[key].default
        if key not in given and (quantile := _quantile_of(schema, usual, d)):
            free[key] = quantile
            default.append(_coordinate_of(usual, quantile))
    return Family({"name": name, **given}, free, weight, np.array(default))


def _quantile_of(schema: dict[str, Any], default: Any, d: int) -> Quantile | None:
    kinds = [one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"]
    if len(kinds) != 1:
        return None
    schema = kinds[0]
    by_default = {bool: "boolean", int: "integer", float: "number"}.get(type(default))
    kind = schema.get("type", by_default)
    if "enum" in schema or kind == "boolean":
        return one_of(*schema.get("enum", (False, True)))
    low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    if kind not in ("integer", "number") or (by_default is None and math.isinf(low)):
        return None
    if math.isfinite(high - low):
        knots: Sequence[float] = (low, high)
    else:  # lengths and counts that are left out depend on d
        usual = math.sqrt(d) if by_default is None else default or 1
        knots = [min(max(usual * multiple, low), high) for multiple in MULTIPLES]
    return whole(between(*knots)) if kind == "integer" else between(*knots)


def _coordinate_of(value: Any, quantile: Quantile) -> float:
    """The middle of the levels at which an option is nearest to this value."""
    levels = np.linspace(0.02, 0.98, 49)
    if isinstance(value, int | float):
        gaps = np.array([abs(quantile(level) - value) for level in levels])
    else:
        gaps = np.array([quantile(level) != value for level in levels])
    return NormalDist().inv_cdf(float(np.median(levels[gaps == gaps.min()])))


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _reference(function: Callable[..., Any]) -> str:
    """As a config names it: "file.py:function"."""
    name = getattr(function, "__name__", type(function).__name__)
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    return name if ":" in name else f"{Path(file).name}:{name}"
