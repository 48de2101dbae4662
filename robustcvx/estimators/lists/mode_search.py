"""Join round groups of rows into clusters of any shape, where no dip in density parts them."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.geometry import scaled_offsets
from robustcvx.core.moments import row_blocks, subsample
from robustcvx.core.scaling import distances_from

_NEIGHBOURS = 64  # the partners that a group is tried with
_PROJECTED_ROWS = 2000  # for the smaller of two groups, enough to see a dip of a fifth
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
        parts = []
        for block in row_blocks(len(members), X.shape[1]):
            rows = X[members[block]]
            offsets, half = scaled_offsets(rows, rows[0])
            mean = np.full(len(rows), 1 / len(rows)) @ offsets
            variance = max(np.vdot(offsets, offsets) - len(rows) * (mean @ mean), 0) / rows.size
            center = rows[0] + half * mean + half * mean  # exact where all rows agree
            parts.append(cls(members[block], center, 2 * math.sqrt(variance) * half))
        return cls.union(parts)

    @classmethod
    def union(cls, parts: list[Self]) -> Self:
        """The group of all their rows, from their moments alone."""
        if len(parts) == 1:
            return parts[0]
        members = np.concatenate([part.members for part in parts])
        shares = np.array([len(part) for part in parts]) / len(members)
        halves = np.array([part.center for part in parts]) / 2
        middle = halves[0] + shares @ (halves - halves[0])
        gaps = distances_from(halves, middle) / math.sqrt(len(middle))
        spreads = np.sqrt(shares) * np.hypot(gaps, [part.scale / 2 for part in parts])
        return cls(members, 2 * middle, 2 * math.hypot(*spreads))

    def __len__(self) -> int:
        return len(self.members)


def joined(
    groups: list[Group], may_join: Callable[[Group, Group], bool], fewest: int = 1
) -> list[Group]:
    """The groups after Ward's joins, down to `fewest` if so many joins are allowed."""
    for left in ward_steps(groups, may_join):
        if len(left) <= fewest:
            break
    return left


def ward_steps(
    groups: list[Group], may_join: Callable[[Group, Group], bool]
) -> Iterator[list[Group]]:
    """The groups at first, and after each join of the allowed pair that adds least variance."""
    left: dict[int, Group] = {}
    halves, sizes = np.empty((2 * len(groups), len(groups[0].center))), np.empty(2 * len(groups))
    pairs: list[tuple[float, int, int]] = []

    def add(new: int, group: Group) -> None:
        others = np.fromiter(left, np.intp)
        left[new], halves[new], sizes[new] = group, group.center / 2, len(group)
        with np.errstate(over="ignore"):
            costs = distances_from(halves[others], halves[new])
            costs /= np.sqrt(1 / sizes[others] + 1 / len(group))
        for j in np.argsort(costs)[:_NEIGHBOURS]:
            heapq.heappush(pairs, (float(costs[j]), int(others[j]), new))

    for index, group in enumerate(groups):
        add(index, group)
    yield list(groups)
    while pairs:
        _, i, j = heapq.heappop(pairs)
        if i in left and j in left and may_join(left[i], left[j]):
            add(2 * len(groups) - len(left), Group.union([left.pop(i), left.pop(j)]))
            yield list(left.values())


def modes(X: Array, groups: list[Group], fewest: int = 1) -> list[Group]:
    """The groups, joined wherever two of like scale make one mode."""
    return joined(groups, lambda first, second: _is_unimodal(X, first, second), fewest)


def along_line(X: Array, members: Indices, start: Array, end: Array) -> Array:
    """Where some rows lie on the line that has 0 at one point and 1 at another."""
    step, half = scaled_offsets(end, start)
    step /= step @ step or 1.0
    with np.errstate(all="ignore"):
        blocks = (X[members[block]] for block in row_blocks(len(members), len(step)))
        along = np.concatenate([np.subtract(rows, start, out=rows) @ step for rows in blocks])
        return np.asarray(np.fmin(np.fmax(along / half / 2, -1e100), 1e100))


def _is_unimodal(X: Array, first: Group, second: Group) -> bool:
    """Whether the rows of both have no dip in density on the line between the centres."""
    narrow, wide = sorted([first.scale, second.scale])
    gap = 2 * math.dist((first.center / 2).tolist(), (second.center / 2).tolist())
    if wide / _LIKE_SCALES > narrow or gap > _TOUCHING * math.sqrt(X.shape[1]) * (narrow + wide):
        return False
    if gap <= 1e-9 * wide:
        return True
    share = _PROJECTED_ROWS / min(len(first), len(second))
    samples = (g.members[subsample(len(g), math.ceil(share * len(g)))] for g in (first, second))
    own, other = (along_line(X, rows, first.center, second.center) for rows in samples)
    if _TOUCHING * (own.std() + other.std()) < 1:
        return False
    counts = (np.abs(np.append(own, other) - np.linspace(0, 1, 7)[:, None]) < 1 / 6).sum(axis=1)
    low, peak = counts[1:-1].min(), min(counts[0], counts[-1])
    return bool(low >= _SHALLOW * peak or peak - low <= 2 * math.sqrt(peak + low))
