"""A list is an axis: expanding tables into grids, and naming the points."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from robustcvx.core.errors import InputError, TooLargeError

MOST_TRIALS = 1_000_000


def expand(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the table's lists, and of those in the tables within it.

    A list inside a list is a plain value.
    """
    axes = [_choices(key, value) for key, value in table.items()]
    require_few_enough(math.prod(map(len, axes)))
    return [dict(zip(table, values, strict=True)) for values in product(*axes)]


def require_few_enough(trials: int) -> None:
    """Refuse a grid that could not be held in memory, let alone run."""
    if trials > MOST_TRIALS:
        raise TooLargeError(f"This asks for {trials:,} trials; the limit is {MOST_TRIALS:,}.")


def varying(points: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that don't have one value at all the points."""
    keys = dict.fromkeys(key for point in points for key in point)
    return [key for key in keys if any(point.get(key) != points[0].get(key) for point in points)]


def merged(settings: dict[str, Any], owner: str, options: dict[str, Any]) -> dict[str, Any]:
    """Settings and options side by side. An option whose name is taken becomes "owner.name"."""
    renamed = {f"{owner}.{key}" if key in settings else key: options[key] for key in options}
    return settings | renamed


def spell(key: str, value: Any) -> str:
    """A setting as a heading shows it: "d=50", but "shell" for a law or an attack."""
    if key in ("inliers", "attack"):
        return str(value)
    if key == "contamination":
        return f"{value} contamination"
    key = key.replace("given.", "given ")
    return f"{key}={value:.12g}" if isinstance(value, float) else f"{key}={value}"


def digest(*parts: Any) -> str:
    """A hash of plain data that is the same in every process, whatever the order of keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def _choices(key: str, value: Any) -> list[Any]:
    if value == []:
        raise InputError(f"{key} is an empty list, which leaves nothing to run.")
    items = value if isinstance(value, list) else [value]
    return [choice for item in items for choice in (expand(item) if type(item) is dict else [item])]
