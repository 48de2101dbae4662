"""Join round pieces back into clusters of any shape: those that no valley separates."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.estimators.lists.geometry import mean_of, scale_of, shrunk

_LIKE_SCALES = 2.0
_TOUCHING = 2.2  # the halves of a uniform law lie √3 times the sum of their deviations apart
_SHALLOW = 0.8


@dataclass(frozen=True, eq=False)
class Group:
    """Some rows, with their mean and the root mean square of their offsets' entries."""

    members: Indices
    center: Array
    scale: float

    @classmethod
    def of(cls, X: Array, members: Indices) -> Self:
        rows = X[members]
        center = mean_of(rows)
        return cls(members, center, scale_of(rows, center))

    def __len__(self) -> int:
        return len(self.members)


def joined(
    X: Array, groups: list[Group], may_join: Callable[[Group, Group], bool], fewest: int = 1
) -> list[Group]:
    """Join the allowed pair that adds least variance (Ward's rule), down to `fewest` groups."""
    left = list(groups)
    costs = {pair: _ward_cost(*pair) for pair in itertools.combinations(left, 2)}
    while len(left) > fewest and costs:
        first, second = pair = min(costs, key=costs.__getitem__)
        del costs[pair]
        if may_join(first, second):
            union = Group.of(X, np.concatenate([first.members, second.members]))
            left = [group for group in left if group not in pair]
            costs = {p: cost for p, cost in costs.items() if first not in p and second not in p}
            costs |= {(group, union): _ward_cost(group, union) for group in left}
            left.append(union)
    return left


def modes(X: Array, groups: list[Group], fewest: int = 1) -> list[Group]:
    """The groups, joined wherever two of like scale make one hump."""
    return joined(X, groups, lambda first, second: _is_one_hump(X, first, second), fewest)


def _ward_cost(first: Group, second: Group) -> float:
    size = len(first) * len(second) / (len(first) + len(second))
    return math.sqrt(size) * math.hypot(*(first.center / 2 - second.center / 2))


def _is_one_hump(X: Array, first: Group, second: Group) -> bool:
    """Whether the rows of both have no dip in density on the line between the centres."""
    narrow, wide = sorted([first.scale, second.scale])
    if wide / _LIKE_SCALES > narrow:
        return False
    rows = np.vstack([second.center, X[first.members], X[second.members]])
    offsets, _ = shrunk(rows, first.center)
    step = offsets[0]
    if step @ step < 1e-20:
        return True
    along = offsets[1:] @ step / (step @ step)  # 0 at one centre and 1 at the other
    if _TOUCHING * (along[: len(first)].std() + along[len(first) :].std()) < 1:
        return False
    counts = (np.abs(along - np.linspace(0, 1, 7)[:, None]) < 1 / 6).sum(axis=1)
    low, peak = counts[1:-1].min(), min(counts[0], counts[-1])
    return bool(low >= _SHALLOW * peak or peak - low <= 2 * math.sqrt(peak + low))
