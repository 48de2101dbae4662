"""A list is an axis: expanding tables into grids, and naming the points."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, product
from typing import Any

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError, TooLargeError

MOST_TRIALS = 1_000_000
BYTES_A_TRIAL = 2_000  # its slot and its record, in memory
FEW_POINTS = 12
ZIP = "zip"
_ENCODER = json.JSONEncoder(sort_keys=True, default=str, check_circular=False)


def expand(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the table's lists, and of those in the tables within it.

    A list inside a list is a plain value. The lists that `zip` names move together.
    """
    require_few_enough(grid_size(table))
    return _points(table)


def grid_size(table: Mapping[str, Any]) -> int:
    """The length of `expand(table)`, without building it."""
    return math.prod(
        sum(math.prod(map(_count, part.values())) for part in axis) for axis in _axes(table)
    )


def require_few_enough(trials: int) -> None:
    """Refuse a grid that could not be held in memory, let alone run."""
    if trials > MOST_TRIALS:
        raise TooLargeError(
            f"This asks for {trials:,} trials or more, whose records alone would take about "
            f"{trials * BYTES_A_TRIAL // 10**9:,} GB; the limit is {MOST_TRIALS:,}. "
            f"Split the config, or make axes move together with `zip`."
        )


def zipped(table: Mapping[str, Any]) -> list[list[str]]:
    """The groups of keys that move together."""
    written = table.get(ZIP, [])
    is_nested = isinstance(written, list) and all(isinstance(item, list) for item in written)
    groups: list[Any] = written if is_nested else [written]
    if not all(type(group) is list and all(type(key) is str for key in group) for group in groups):
        raise InputError(f'zip should list keys, as in zip = ["n", "d"]; got {written!r}.')
    keys = [key for group in groups for key in group]
    if len(set(keys)) < len(keys):
        raise InputError(f"zip names {max(keys, key=keys.count)!r} twice.")
    return groups


def representatives(points: Sequence[Mapping[str, Any]]) -> list[int]:
    """Which points to try so as to find a grid's mistakes without trying them all.

    Points that differ only in their numbers are of one kind. All of a small kind are chosen. Of a
    large kind, these are: the corners of the grid, and a point at each end of each number's range.
    """
    kinds: dict[str, list[int]] = defaultdict(list)
    for index, point in enumerate(points):
        words = [
            key if type(value) in (int, float) else (key, value) for key, value in point.items()
        ]
        kinds[repr(words)].append(index)
    chosen: set[int] = set()
    for kind in kinds.values():
        keys = [key for key, value in points[kind[0]].items() if type(value) in (int, float)]
        corners = kind
        for key in keys if len(kind) > FEW_POINTS else []:
            values = [points[index][key] for index in kind]
            ends = (min(values), max(values))
            chosen.update(kind[values.index(end)] for end in ends)
            corners = [index for index in corners if points[index][key] in ends]
        chosen.update(corners if keys else kind[:1])
    return sorted(chosen)


def listed(value: Any) -> list[Any]:
    """A list as it is, or a list of any other value."""
    return value if isinstance(value, list) else [value]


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
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:20]


def _points(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = [
        [
            list(zip(part, values, strict=True))
            for part in axis
            for values in product(*map(_choices, part.values()))
        ]
        for axis in _axes(table)
    ]
    in_order = dict.fromkeys(key for key in table if key != ZIP)
    return [in_order | dict(chain(*pairs)) for pairs in product(*axes)]


def _axes(table: Mapping[str, Any]) -> list[list[dict[str, Any]]]:
    """Each axis as the parts of the table along it: one key alone, or the zipped ones by step."""
    groups = zipped(table)
    tied = [key for key in table if any(key == k.partition(".")[0] for k in chain(*groups))]
    lengths = [_common_length(table, group) for group in groups]
    require_few_enough(math.prod(lengths))
    steps = []
    for indices in product(*map(range, lengths)):
        part = {key: table[key] for key in tied}
        for group, index in zip(groups, indices, strict=True):
            for key in group:
                part = _at_step(part, key.split("."), index)
        steps.append(part)
    for key, value in table.items():
        if value == [] and key != ZIP:
            raise InputError(f"{key} is an empty list, which leaves nothing to run.")
    return [
        steps if key in tied else [{key: table[key]}]
        for key in table
        if key != ZIP and key not in tied[1:]
    ]


def _common_length(table: Mapping[str, Any], group: list[str]) -> int:
    """A single value in a group stays as it is, so that `--set` can fix one."""
    leaves = list(_leaves(table, ""))
    require_known("key in zip", group, dict(leaves).keys() - {ZIP})
    lengths = [(key, len(value)) for key, value in leaves if key in group and type(value) is list]
    if len({length for _, length in lengths}) > 1:
        found = ", ".join(f"{key} has {length}" for key, length in lengths)
        raise InputError(f"Zipped lists must be equally long, but {found}.")
    return lengths[0][1] if lengths else 1


def _leaves(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield prefix + key, value
        for item in listed(value):
            if type(item) is dict:
                yield from _leaves(item, f"{prefix}{key}.")


def _at_step(node: Any, path: list[str], index: int) -> Any:
    if type(node) is list:
        return [_at_step(item, path, index) for item in node] if path else [node[index]]
    if path and type(node) is dict and path[0] in node:
        return node | {path[0]: _at_step(node[path[0]], path[1:], index)}
    return node


def _count(value: Any) -> int:
    return sum(grid_size(item) if type(item) is dict else 1 for item in listed(value))


def _choices(value: Any) -> list[Any]:
    return [
        one for item in listed(value) for one in (_points(item) if type(item) is dict else [item])
    ]
